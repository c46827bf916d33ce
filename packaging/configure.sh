#!/usr/bin/env bash
# usage: configure.sh BUILD_DIRECTORY [CMAKE_OPTION...]
# Configures a release build, for any Linux with glibc 2.28 if this machine can make one.
# ROCM_CK_TOOLCHAIN is the directory for its compiler, or `system` for the machine's own.
set -euo pipefail
source=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$1
options=()
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

toolchain=
if [[ ${ROCM_CK_TOOLCHAIN:-} != system ]]; then
    toolchain=$("$source/packaging/toolchain.sh" "${ROCM_CK_TOOLCHAIN:-$(dirname "$build")/toolchain}") ||
        echo "This one uses the system's compiler, and will run only on systems like this one." >&2
fi
[[ -z $toolchain ]] || options+=(--toolchain "$toolchain")

# CMake cannot change compilers in place. Its --fresh would also drop the kernels' depfiles, and
# so have them all compiled again.
if [[ -f $build/CMakeCache.txt && $(cached CMAKE_TOOLCHAIN_FILE) != "$toolchain" ]]; then
    for setting in MAINTAINER CLANG PTXAS; do
        value=$(cached "ROCM_CK_$setting")
        [[ -z $value ]] || options+=("-DROCM_CK_$setting=$value")
    done
    rm -rf "$build/CMakeCache.txt" "$build"/CMakeFiles/[0-9]*
fi
cmake -S "$source" -B "$build" --preset release --log-level=WARNING --no-warn-unused-cli \
    -UZLIB_LIBRARY_RELEASE "-DROCM_CK_TARGETS=${ROCM_CK_TARGETS:-default}" "${options[@]}" "${@:2}" >/dev/null
