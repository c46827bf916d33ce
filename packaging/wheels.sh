#!/usr/bin/env bash
# usage: wheels.sh BUILD_DIRECTORY OUTPUT_DIRECTORY
# Makes a wheel of a finished build, and splits it into a host wheel and one for each target.
set -euo pipefail
source=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$(realpath -- "$1")
output=$(realpath -m -- "$2")
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

# A build with the system's compiler gets a tag that promises nothing, and that PyPI refuses.
platform=linux
! grep -q '^CMAKE_TOOLCHAIN_FILE:.*/portable.cmake$' "$build/CMakeCache.txt" || platform=manylinux_2_28

python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$staging" "$source" \
    --config-settings cmake.source-dir=packaging/wheel \
    --config-settings "cmake.define.ROCM_CK_BUILD=$build" \
    --config-settings "wheel.tags=cp310-abi3-${platform}_$(uname -m)" >&2

# Wheels of an earlier version or of other targets would be uploaded along with these.
rm -f "$output"/rocm_ck*.whl
"$build/bin/rocm-ck" split "$staging"/*.whl -o "$output" >&2
ls -1 "$output"/rocm_ck*.whl
