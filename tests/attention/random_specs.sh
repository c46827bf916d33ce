#!/usr/bin/env bash
# Checks the seeded random specs of attention's four kernels on the CPU.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

export ROCM_CK_PATH=$BUILD/tests/attention/packs
expect 0 ' 28 passed, 0 failed, 0 skipped' rocm-ck check --device cpu _random_
echo "$output"
