#!/usr/bin/env bash
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

"$CLANG" -std=c++20 -I"$SOURCE/rocm_ck/include" -I"$SOURCE/device/include" \
    "$SOURCE/tests/isa/bank_conflicts.cpp" -o bank_conflicts
./bank_conflicts
