#!/usr/bin/env bash
# Runs each kind of GPU's own code for paged attention on the CPU, with only its matrix instructions
# modelled.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=../device/for_cpu.sh
source "$SOURCE/tests/device/for_cpu.sh"
export ROCM_CK_PATH=$PWD

for target in gfx942 gfx1100 sm_90; do
    compile_for_cpu "$SOURCE/tests/attention/paged_lanes.hip" lanes.co "-DROCM_CK_CPU_AS=$target"
    rocm-ck pack -o lanes_cpu.kpack lanes.co >/dev/null
    expect 0 ' 2 passed, 0 failed' rocm-ck check --device cpu _lanes_
done
