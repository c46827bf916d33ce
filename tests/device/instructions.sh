#!/usr/bin/env bash
# No AMD GPU need be present to see that each shipped kernel uses its target's matrix instruction,
# loads wide, and keeps out of scratch memory.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

instruction_for() {
    case $1 in
    gfx908 | gfx90a) echo v_mfma_f32_16x16x16f16 ;;
    gfx942 | gfx9-4-generic) echo v_mfma_f32_16x16x16_f16 ;;
    gfx950) echo v_mfma_f32_16x16x32_f16 ;;
    gfx1250) echo v_wmma_f32_16x16x32_f16 ;;
    gfx11* | gfx12*) echo v_wmma_f32_16x16x16_f16 ;;
    *) echo 'v_(fma|fmac|mac|mad)(_mix)?_f32' ;;
    esac
}

examined=0
for pack in "$BUILD"/lib/rocm_ck/rocm_ck_gfx*.kpack; do
    [[ -e $pack ]] || skip "ROCM_CK_TARGETS has no GPU"
    rm -rf objects
    rocm-ck extract "$pack" -o objects >/dev/null
    for directory in objects/*; do
        target=${directory#*/}
        llvm-readelf-22 --notes "$directory"/*.co >notes
        if grep -E 'private_segment_fixed_size: [1-9]|spill_count: +[1-9]|dynamic_stack: true' notes; then
            fail "$target uses scratch"
        fi
        if llvm-objdump-22 -d "$directory"/*.co | grep 'v_pk_mov_b32 v[^ ]* s\['; then
            fail "$target cannot be verified on the emulator: see perLane()"
        fi
        llvm-objdump-22 -d "$directory/gemm_f16.co" | csplit -sz -f kernel - '/^0.* <_Z/' '{*}'
        rm kernel00
        for kernel in kernel*; do
            grep -qE "$(instruction_for "${target%%:*}")" "$kernel" || fail "$target lacks its instruction"
            grep -qE 'global_load_(dwordx4|b128)' "$kernel" || fail "$target lacks 128-bit loads"
            examined=$((examined + 1))
        done
        rm kernel*
    done
done
((examined >= 4)) || fail "only $examined kernels were examined"
echo "$examined kernels examined"
