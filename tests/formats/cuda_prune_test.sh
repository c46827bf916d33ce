# shellcheck shell=bash
# Which of NVIDIA's entries prune keeps, and what cannot be read or moved.
# shellcheck source=common.sh
source "$SOURCE/tests/formats/common.sh"
stand_in_cuda

# chooses 'TARGET...' IDS 'TARGET...': of one unit's entries.
chooses() {
    # shellcheck disable=SC2086 # a list
    fatbins make $1 >unit.fatbin
    rocm-ck prune unit.fatbin -o kept.fatbin --keep "$2" >/dev/null
    same "$(listed kept.fatbin | sed 's/kept=//g')" "$3"
}
chooses "sm_75 sm_80 sm_86 sm_90 compute_90" sm_89 sm_86
chooses "sm_75 sm_80 sm_86 sm_90 compute_90" sm_120 compute_90
chooses "sm_75 sm_80 sm_86 sm_90 compute_90" "sm_75; SM_90a" "sm_75 sm_90"
chooses "compute_89 sm_80" sm_89 sm_80
chooses "sm_86 compute_70 compute_75 compute_86" sm_80 compute_75
chooses "sm_90a sm_90 compute_90a" sm_90 sm_90a
chooses "compute_80 compute_90a sm_90a" sm_100 compute_80
chooses "sm_100f sm_100a" sm_103 sm_100f
refuses 'no code for sm_120, only for sm_100a, sm_100f' rocm-ck prune unit.fatbin -o none --keep sm_120
chooses "compute_100f compute_90" sm_103 compute_100f
chooses "compute_100f compute_90" sm_120 compute_90
chooses "sm_86 sm_87 compute_80" sm_89 sm_86
chooses "sm_80 sm_87 compute_80" sm_87 sm_87
chooses "sm_80 sm_86 compute_80" sm_87 "compute_80 sm_80 sm_86"
chooses "sm_80 lto_80 lto_86 lto_90 future_90" sm_89 "kind64_90 lto_86 sm_80"
refuses 'no code for gfx942' rocm-ck prune unit.fatbin -o none --keep gfx942

# The choice is made for each unit, and entries keep their bytes, and so their compression.
cuda_unit 1 one.o "sm_80:lz4 sm_86:lz4 sm_90:zstd" -fPIC
cuda_unit 2 two.o "sm_80:zstd compute_80:lz4" -fPIC
cuda_unit 3 three.o "sm_86 sm_90a" -fPIC
link program "$objects/main.o" {one,two,three}.o cudart.o
keeps program sm_86 "0=sm_86 1=sm_80 2=sm_86"
export STAND_IN_GPU=sm_86,sm_80,
prints "$(./program)" ./kept
(($(size_of kept) + 40000 < $(size_of program))) || fail "it is not much smaller"
same "$(fatbins entries kept)" "$(fatbins entries program | sed -n '2p;4p;6p')"
same "$(readelf -d kept | grep NEEDED)" "$(readelf -d program | grep NEEDED)"
# A unit that had nothing for the GPU fails as it did.
keeps program sm_80 "0=sm_80 1=sm_80"
STAND_IN_GPU=sm_80, expect 1 'ran sm_80.*ran sm_80.*error 209' ./kept
refuses 'no code for sm_75, only for compute_80, sm_80, sm_86, sm_90, sm_90a' \
    rocm-ck prune program -o none --keep sm_86,sm_75

rocm-ck pack -o all.kpack program >/dev/null
rocm-ck extract all.kpack -o code >/dev/null
for entry in sm_86/program#0 sm_90/program#0 compute_80/program#1 sm_90a/program#2; do
    fatbins code "${entry%/*}" | cmp - "code/$entry.co"
done

# damaged REGEX OFFSET HEX COMMAND
damaged() {
    cp program damaged
    binaries patch damaged .nv_fatbin "$2" "$3"
    refuses "damaged.*$1" rocm-ck "${@:4}"
}
prune=(prune damaged -o none --keep sm_86)
damaged 'neither a CUDA fat binary nor padding' 0 41 "${prune[@]}"
damaged 'unknown version 2' 4 02 "${prune[@]}"
damaged 'is cut short' 12 01 "${prune[@]}"
damaged 'entry 0 .* does not fit' 20 08 "${prune[@]}"
damaged 'entry 0 .* does not fit' 31 ff "${prune[@]}"
damaged 'LZ4 block is damaged' 72 01 pack -o none damaged
damaged 'claims .* bytes in an LZ4 block' 75 40 pack -o none damaged

# A container without a wrapper can stay where it is only if it comes first.
printf '.section .nv_fatbin,"a"; .balign 8; stray: .incbin "three.o.fatbin"' >stray.s
"$CLANG" -c -Wa,--noexecstack stray.s
link first "$objects/main.o" stray.o {one,two,three}.o cudart.o
keeps first sm_80 "0=sm_86 0=sm_90a 1=sm_80 2=sm_80"
rocm-ck split first -o out --link-shim >/dev/null
strip out/first
ROCM_CK_SHIM_TARGETS=sm_86 prints "$(./first)" out/first
same "$(fatbins entries out/first)" "$(fatbins entries stray.o)"
link last "$objects/main.o" {one,two,three}.o stray.o cudart.o
refuses 'no wrapper points to bundle 3' rocm-ck prune last -o none --keep sm_86
link alone -shared stray.o
refuses 'no wrapper registers its CUDA code' rocm-ck prune alone -o none --keep sm_86
[[ ! -e none ]] || fail "a refusal left a file"
