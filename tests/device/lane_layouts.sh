#!/usr/bin/env bash
# usage: lane_layouts.sh TARGET KERNELS
# Runs a GPU's own tile code on the CPU, with only its matrix instructions modelled.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=for_cpu.sh
source "$SOURCE/tests/device/for_cpu.sh"
target=$1
export ROCM_CK_PATH=$PWD ROCR_VISIBLE_DEVICES='' CUDA_VISIBLE_DEVICES=''

build() {
    compile_for_cpu "$SOURCE/tests/device/lane_layouts.hip" lanes.co "-DROCM_CK_CPU_AS=$target" "$@"
    rocm-ck pack -o lanes_cpu.kpack lanes.co >/dev/null
}
# spoil HEADER SED_SCRIPT [FLAG...]: builds with one of the primitives changed.
spoil() {
    local header=rocm_ck/device/primitives/$1
    mkdir -p "spoiled/${header%/*}"
    sed "$2" "$SOURCE/device/include/$header" >"spoiled/$header"
    build -Ispoiled "${@:3}"
}

build
expect 0 " $2 passed, 0 failed" rocm-ck check --device cpu _lanes_
echo "$output"

if [[ $target == gfx90a ]]; then
    small=("$BUILD/tests/operations/operation_tests" --gtest_filter='*SmallProbabilities*')
    expect 0 '1 test.' "${small[@]}"
    # The model does flush, and those were the kernels that ran.
    mkdir -p spoiled/rocm_ck/device/fmha
    sed 's/kHalfHeadroom = 14/kHalfHeadroom = 0/' "$SOURCE/device/include/rocm_ck/device/fmha/scores.hpp" \
        >spoiled/rocm_ck/device/fmha/scores.hpp
    build -Ispoiled
    expect 1 FAILED "${small[@]}"
else
    # A lane that takes its sums for another group's.
    spoil wave_tile.hpp 's/static int colOf(int group, int j) {/& group ^= 1;/' -DFIRST_ONLY
    expect 1 '0 passed, 1 failed' rocm-ck check --device cpu _lanes_
fi
