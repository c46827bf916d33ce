#!/usr/bin/env bash
# No GPU need be present to see that each shipped kernel uses its target's matrix instruction, loads
# wide, and keeps out of scratch memory.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

compgen -G "$BUILD/lib/rocm_ck/rocm_ck_[gs]*.kpack" >/dev/null || skip "ROCM_CK_TARGETS has no GPU"
python3 "$SOURCE/tests/device/instructions.py" "$BUILD/lib/librocm_ck.so.0" "$BUILD/lib/rocm_ck"
