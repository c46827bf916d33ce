#!/usr/bin/env bash
# The release build had other directories, job count, umask and time zone than the main build.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

for setting in CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_PREFIX ROCM_CK_MAINTAINER; do
    [[ $(grep "^$setting:" "$BUILD/CMakeCache.txt") == "$(grep "^$setting:" "$WORK/release/CMakeCache.txt")" ]] ||
        skip "the main build has its own $setting"
done

# The two builds have different kernels. library.sh compares packs and device packages.
package() {
    quietly cpack --config "$1/CPackConfig.cmake" -G 'DEB;RPM;TGZ' -B "$PWD/$2" \
        -D 'CPACK_COMPONENTS_ALL=rocm-ck-libs;rocm-ck;rocm-ck-dev'
}
TZ=UTC package "$BUILD" first
umask 077
TZ=XYZ-11 package "$WORK/release" second
files=(first/*.*)
same ${#files[@]} 7
for file in "${files[@]}"; do cmp "$file" "second/${file#*/}"; done
