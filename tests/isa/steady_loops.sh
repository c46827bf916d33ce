#!/usr/bin/env bash
# AMD code cannot be timed without a GPU, so its main loops are held to counts of instructions.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

[[ $("$CLANG" -dumpversion) == 22.* ]] || skip "the counts are those of clang 22"
PYTHONPATH=$SOURCE/tests/device python3 -B "$SOURCE/tests/isa/steady_loops.py" \
    "$BUILD/lib/librocm_ck.so.0" "$BUILD/lib/rocm_ck" "$BUILD/device/rocm_ck.objects" || exit
