#!/usr/bin/env bash
# Builds a copy of the source as ./dev package does, in circumstances unlike the main build's.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

umask 077
export TZ=XYZ-11 CMAKE_BUILD_PARALLEL_LEVEL=3
rm -rf "$WORK/source"
mkdir -p "$WORK/source"
tar -C "$SOURCE" --exclude=./build --exclude=.git --exclude="./${BUILD#"$SOURCE"/}" -c . |
    tar -C "$WORK/source" --no-same-permissions --no-same-owner -x
use_compiler_cache "$WORK"
options=("-DROCM_CK_CLANG=$CLANG" '-DROCM_CK_KERNELS=^gemm_f16$')
targets=gfx942:xnack+,gfx942:xnack-,gfx11-generic,cpu
configure() {
    ROCM_CK_TARGETS=$1 quietly "$WORK/source/packaging/configure.sh" "$WORK/release" "${options[@]}"
}

configure "$targets"
quietly cmake --build "$WORK/release"
cp "$WORK/release/lib/librocm_ck.so" before.so

# Adding a target compiles and packs for that target alone, and leaves the library as it was.
rm -rf "$WORK/release/device/rocm_ck.objects/gfx1100"
configure "$targets,gfx1100"
expect 0 'Compiling gemm_f16 for gfx1100' cmake --build "$WORK/release"
same "$(grep -E 'Building|Linking|Compiling|Packing' <<<"$output" | grep -v 'for gfx1100$' || true)" ""
cmp before.so "$WORK/release/lib/librocm_ck.so"

ROCM_CK_TARGETS=$targets,gfx1100 quietly "$WORK/source/packaging/build.sh" "$WORK/release" "${options[@]}"
