#!/usr/bin/env bash
# The kernels of the first release, which take Args whole, still load and run.
# shellcheck source=common.sh
source "$SOURCE/tests/released/common.sh"

expect 0 "$PWD/prefix/lib/rocm_ck/rocm_ck_cpu.kpack" with_released_kernels prefix/bin/rocm-ck query --target cpu gemm_f16_small
expect 0 ' 178 passed, 0 failed, 0 skipped' with_released_kernels prefix/bin/rocm-ck check --device cpu
expect 0 verified with_released_kernels example-transformer-block
expect 0 verified with_released_kernels example-c
