# shellcheck shell=bash
# Sourced by every bash test. CTest sets SOURCE, BUILD and CLANG. The test runs in a scratch
# directory, with the built programs on its PATH.
set -euo pipefail
export PATH="$BUILD/bin:$PATH"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'echo "FAILED at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
cd "$scratch"

fail() {
    echo "FAILED at line ${BASH_LINENO[-2]}: $*" >&2
    exit 1
}

skip() {
    echo "skipped: $*"
    exit 77
}

# expect STATUS REGEX COMMAND...: the command exits so, and what it prints matches.
expect() {
    local wanted=$1 pattern=$2 status=0
    shift 2
    output=$("$@" 2>&1) || status=$?
    ((status == wanted)) || fail "'$*' exited with $status, not $wanted: $output"
    [[ $output =~ $pattern ]] || fail "'$*' did not print /$pattern/: $output"
}

# refuses REGEX COMMAND...: exit status 1, and exactly one line.
refuses() {
    expect 1 "$@"
    [[ $output != *$'\n'* ]] || fail "more than one line: $output"
}

same() {
    [[ $1 == "$2" ]] || fail "'$1' is not '$2'"
}

# compile_kernel TARGET SOURCE OUTPUT [FLAG...]
compile_kernel() {
    "$CLANG" -x hip -std=c++20 -O2 -nogpuinc -nogpulib --cuda-device-only --no-gpu-bundle-output \
        -fuse-cuid=none -mcode-object-version=5 "--offload-arch=$1" "$2" -o "$3" "${@:4}"
}
