#!/usr/bin/env bash
# `rocm-ck tune`: on the CUDA stub, whose clock is known, and on the CPU.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
# shellcheck source=fake_machine.sh
source "$SOURCE/tests/cli/fake_machine.sh"
rows() { grep -v '^#\|^rocm-ck' "$1" | cut -d ' ' -f 1,2,5- | paste -sd,; }

refuses 'install rocm-ck-cpu' rocm-ck tune -o none.tuning
expect 2 'output is required' rocm-ck tune
expect 2 'not a device' rocm-ck tune --device gpu -o none.tuning

# A workgroup takes the stub a microsecond, and only the small kernel takes ragged sizes.
(
    export ROCM_CK_CUDA_LIBRARY=$BUILD/tests/support/libcuda_stub.so CUDA_STUB_DEVICES=90
    cp "$BUILD/tests/support/packs/two_tiles_sm_90.kpack" lib/rocm_ck/
    printf 'K;N;M;batch\r\n64;256;256;2\r\n7;65;1;\r\n' >shapes.csv
    expect 0 '\[1/1\].*256x256x64x2  gemm_large  800. ns.*3 times of 1 operation' \
        rocm-ck tune --shapes shapes.csv -o t.tuning large
    expect 0 '^sm_90 132 800. 256 256 64 2 # gemm_large,sm_90 132 3200. 256 256 64 2 # gemm_small,sm_90 132 200. 1 65 7 1 # gemm_small$' \
        rows t.tuning
    expect 0 '1 entry' rocm-ck pack -o with.kpack "$BUILD/tests/support/two_tiles.objects/sm_90/two_tiles.co" t.tuning

    # Whatever goes wrong, the table that was there stays.
    cp t.tuning before
    printf '64 64 64\n64 64 4.096\n' >bad.txt
    expect 1 "bad.txt: line 2: '4.096' is not a size" rocm-ck tune --shapes bad.txt -o t.tuning
    expect 1 'cannot open' rocm-ck tune --shapes absent -o t.tuning
    expect 1 'would replace the input' rocm-ck tune --shapes t.tuning -o t.tuning
    expect 1 "'absent' on sm_90 is not available" rocm-ck tune -o t.tuning absent
    CUDA_STUB_REFUSAL=no expect 1 INVALID_PTX rocm-ck tune --shapes shapes.csv -o t.tuning
    echo 2000000000x2000000000x64 >huge.txt
    expect 1 'every shape was skipped' rocm-ck tune --shapes huge.txt -o t.tuning
    cmp before t.tuning
)

# Every kind of spec must get tensors that it accepts, and stays within.
cp "$BUILD/tests/device/packs/options_cpu.kpack" lib/rocm_ck/
printf '128x256x256\n3x17x40x2\n' >shapes.txt
expect 0 'cpu.tuning: [0-9]+ times' rocm-ck tune --shapes shapes.txt -o cpu.tuning
same "$(sed -n 's/^cpu .* # //p' cpu.tuning | sort -u | xargs)" \
    "$(rocm-ck report | awk '/^  gemm_test/ { print $1 }' | sort | xargs)"
