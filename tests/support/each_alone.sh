#!/usr/bin/env bash
# Runs each case of a GoogleTest program in a process of its own: HIP starts only once in a process.
set -euo pipefail
# The newer HIP stub stands for a runtime that is installed on the machine.
export LD_LIBRARY_PATH="$BUILD/tests/support/new"
# Older ThreadSanitizers cannot cope with the address randomisation of newer kernels.
launcher=(setarch -R)
"${launcher[@]}" true 2>/dev/null || launcher=(env)
mapfile -t cases < <("${launcher[@]}" "$1" --gtest_list_tests | awk '/^[^ ]+\.$/ {suite = $1} /^  / {print suite $1}')
failed=0
for name in "${cases[@]}"; do
    if ! output=$("${launcher[@]}" "$1" "--gtest_filter=$name" 2>&1); then
        echo "$output"
        failed=$((failed + 1))
    fi
done
echo "$((${#cases[@]} - failed)) passed, $failed failed"
((${#cases[@]} > 0 && failed == 0))
