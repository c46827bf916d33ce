#!/usr/bin/env bash
# usage: tiles.sh TARGET
# Runs the experts' products on the CPU with a GPU's own copies, waves and lane layouts.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=../device/for_cpu.sh
source "$SOURCE/tests/device/for_cpu.sh"
export ROCM_CK_PATH=$PWD ROCR_VISIBLE_DEVICES='' CUDA_VISIBLE_DEVICES=''

compile_for_cpu "$SOURCE/tests/moe/tiles.hip" tiles.co "-DROCM_CK_CPU_AS=$1"
rocm-ck pack -o tiles_cpu.kpack tiles.co >/dev/null
expect 0 ' 2 passed, 0 failed' rocm-ck check --device cpu _gemm_tiles_
echo "$output"
