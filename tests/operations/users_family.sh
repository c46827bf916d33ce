#!/usr/bin/env bash
# A user's family works with check, tune, report and query.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=../device/for_cpu.sh
source "$SOURCE/tests/device/for_cpu.sh"
example=$SOURCE/examples/gathered-gemm
families=(--families "$BUILD/examples/gathered-gemm/libgathered_gemm.so")

(($(wc -l <"$example/gathered_gemm.hip") < 150))
expect 0 '73x75x107x43.gaps.*0x72x104x40.* 2 passed, 0 failed' rocm-ck check --device cpu "${families[@]}" gathered
expect 0 'gathered_gemm_f16_64' rocm-ck report "${families[@]}"
expect 0 'is available' rocm-ck query --target cpu "${families[@]}" gathered_gemm_f16_64
ROCM_CK_PATH=$BUILD/examples/gathered-gemm/rocm_ck \
    expect 1 "family 'gathered_gemm' is unknown" rocm-ck query --target cpu gathered_gemm_f16_64
printf 'tokens,k,n,m\n9,32,64,7\n' >shapes.csv
expect 0 '7x64x32x9 .*2 times of 1 operation' \
    rocm-ck tune --device cpu "${families[@]}" --shapes shapes.csv -o gathered.tuning gathered
refuses 'cannot load families' rocm-ck check --families absent.so
refuses 'exports no families' rocm-ck check --families "$BUILD/lib/librocm_ck.so.0"

# The check notices a kernel that gathers the wrong rows, and one whose parameters have drifted.
build_wrong() {
    cp "$example"/{family.hpp,gathered_gemm.hip} .
    sed -i "$1" "$2"
    compile_for_cpu gathered_gemm.hip wrong.co
    rocm-ck pack -o wrong/gathered_gemm_cpu.kpack wrong.co >/dev/null
}
# Away from its own packs, to which the loader would turn.
mkdir wrong
cp "${families[1]}" wrong/
families[1]=wrong/libgathered_gemm.so
export ROCM_CK_PATH=$PWD/wrong
build_wrong 's/args.rows + row/args.rows/' gathered_gemm.hip
expect 1 'FAIL .* 70x72x104x40: element [0-9]+ of c' rocm-ck check --device cpu "${families[@]}" gathered
build_wrong 's/int m, n, k, tokens;/int m, n, k, tokens; long more = 0;/' family.hpp
expect 1 'contract was not raised' rocm-ck check --device cpu "${families[@]}" gathered

# The built-in families tune from their tables too.
unset ROCM_CK_PATH
for kernel in rowwise_rmsnorm_f16 reduce_sum_f16 topk_softmax_f16 elementwise_copy_16 \
    block_quant_bf16_f8ocp embedding_f16 topk_sigmoid_f32 moe_sort_i32 moe_smoothquant_f16_i8 fused_moe_gemm_f8ocp_skinny \
    fmha_fwd_f16_d64_group fmha_bwd_dqdkdv_f16_d64_dropout fmha_bwd_convert_dq_f16_d64_deterministic; do
    expect 0 'times? of' rocm-ck tune --device cpu -o built-in.tuning $kernel
    expect 0 "# $kernel" cat built-in.tuning
done
