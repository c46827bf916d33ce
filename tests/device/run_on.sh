#!/usr/bin/env bash
# Runs every kernel and example on the CPU, or on each GPU that this machine has.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
export ROCM_CK_PATH=$BUILD/tests/device/packs

if [[ $1 == cpu ]]; then
    devices=cpu
    export ROCR_VISIBLE_DEVICES='' CUDA_VISIBLE_DEVICES=''
else
    # doctor asks the runtimes themselves, which may know GPUs that the kernel drivers do not.
    findings=$(rocm-ck doctor || true)
    [[ $findings =~ finds\ [0-9]+\ GPU ]] || skip "neither HIP nor CUDA finds a GPU here"
    devices=$(grep -oE 'hip:[0-9]+ \(|cuda:[0-9]+ \(sm_(8[0679]|90)' <<<"$findings" | cut -d ' ' -f 1 | sort -u || true)
    [[ $devices ]] || skip "of NVIDIA's GPUs only sm_80 to sm_90 are supported"
fi

for device in $devices; do
    expect 0 'gemm_test_split_k.* 0 failed' rocm-ck check --device "$device"
    echo "$output"
done
for size in "256 256 128" "100 72 50" "1 1 1" "65 129 33" "7 9 0"; do
    # shellcheck disable=SC2086
    expect 0 verified example-gemm $size
    echo "$output"
done
expect 0 verified example-transformer-block
echo "$output"
expect 0 verified example-transformer-block 3 1 1
expect 2 usage example-transformer-block 0 1 1
expect 0 verified example-llm-decode
echo "$output"
expect 0 verified example-llm-decode 1 1
expect 2 usage example-llm-decode 3
expect 0 verified example-c
expect 0 'verified.*must be a value of 4 bytes' example-plain-kernel
expect 0 verified python3 "$SOURCE/examples/python/gemm.py" "$BUILD/lib/librocm_ck.so.0"
if [[ $1 == gpu && $(rocm-ck doctor || true) =~ hip:0\ .gfx90[8a] ]]; then
    "$BUILD/tests/device/hip_headers_main"
fi
