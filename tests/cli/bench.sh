#!/usr/bin/env bash
# `rocm-ck bench`: on the CUDA stub, whose clock is known, and on the CPU.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"

refuses 'install rocm-ck-cpu' rocm-ck bench
expect 2 'not a device' rocm-ck bench --device gpu

# A workgroup takes the stub a microsecond, and only the small kernel takes ragged sizes.
(
    export ROCM_CK_CUDA_LIBRARY=$BUILD/tests/support/libcuda_stub.so CUDA_STUB_DEVICES=90
    cp "$BUILD/tests/support/packs/two_tiles_sm_90.kpack" lib/rocm_ck/
    printf '1 65 1000\n' >shapes.txt
    rocm-ck bench --json --blas none --shapes shapes.txt >found.json
    # 130,000 operations and 132,130 bytes in two microseconds.
    same "$(jq -c '.results[] | [.kernel, .sizes, (.microseconds, .gb_per_s, .tflop_per_s * 1000 | round), .of_blas]' found.json)" \
        '["gemm_small",[1,65,1000,1],2,66,65,null]'
    expect 1 'cannot open the BLAS' rocm-ck bench --blas ./absent.so --shapes shapes.txt
    expect 1 'is not cuBLAS: it lacks cublasCreate' rocm-ck bench --blas "$ROCM_CK_CUDA_LIBRARY" --shapes shapes.txt
)

ROCM_CK_PATH=$BUILD/lib/rocm_ck expect 0 \
    'a copy moves [1-9][0-9]* GB/s.*OF BLAS.gemm_f16_bias_relu_[a-z]+ +1x256x256x1 .*128x256x256x1 ' \
    rocm-ck bench --device cpu gemm_f16_bias_relu
