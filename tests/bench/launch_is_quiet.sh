#!/usr/bin/env bash
# Exit status 77 from the probe means that this system forbids the seccomp mode that it needs.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
status=0
ROCM_CK_PATH=$BUILD/tests/support/packs ROCM_CK_HIP_LIBRARY=$BUILD/tests/bench/libnull_hip.so \
    "$BUILD/tests/bench/loader_probe" quiet || status=$?
((status != 77)) || skip "strict seccomp is not available here"
same "$status" 0
