#!/usr/bin/env bash
# The bulk kernels pass their checks on cpu, and the example verifies itself.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
export ROCR_VISIBLE_DEVICES='' CUDA_VISIBLE_DEVICES=''

expect 0 verified example-residual-block
expect 0 verified example-residual-block 1 3 1
expect 2 usage example-residual-block 0 1 1

export ROCM_CK_PATH=$BUILD/tests/conv/packs
expect 0 ' 6 passed, 0 failed' rocm-ck check --device cpu _modelled
