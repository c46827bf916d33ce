#!/usr/bin/env bash
# usage: build.sh [BUILD_DIRECTORY [CMAKE_OPTION...]]
# Makes .deb, .rpm and .tar.gz files in `packages`, beside the build directory.
set -euo pipefail
source=$(dirname "$(dirname "$(readlink -f "$0")")")
build=$(realpath -m -- "${1:-$source/build/release}")
packages=$(dirname "$build")/packages
options=("${@:2}")

# Each format has its own library directory. Changing it compiles nothing again.
package() {
    "$source/packaging/configure.sh" "$build" "-DCMAKE_INSTALL_LIBDIR:PATH=$2" "${options[@]}" "${@:3}"
    cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" >&2
    cpack --config "$build/CPackConfig.cmake" -G "$1" -B "$build/packaged" >/dev/null
}

rm -rf "$build/packaged"
multiarch=lib/$(dpkg-architecture -q DEB_HOST_MULTIARCH)
# Debian forbids a private copy of zlib, and dpkg itself needs the system's.
zlib=()
[[ ! -e /usr/$multiarch/libz.so ]] || zlib=("-DZLIB_LIBRARY_RELEASE=/usr/$multiarch/libz.so")
package DEB "$multiarch" "${zlib[@]}"
package RPM lib64
package TGZ lib

# Packages of an earlier version or of other targets would end up in the same repository.
mkdir -p "$packages"
rm -f "$packages"/{lib,}rocm-ck*.{deb,rpm,tar.gz}
mv "$build"/packaged/*.{deb,rpm,tar.gz} "$packages"
ls -1 "$packages"/*
