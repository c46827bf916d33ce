#!/usr/bin/env bash
# Another build, with other directories, umask, time zone and user, gives the same packages.
# Its objects come from the compiler's cache; library.sh compiles twice.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

# The cache would hide a path in an object, so the main build answers for that.
for binary in "$BUILD"/bin/rocm-ck "$BUILD"/lib/*.so.0; do
    same "$(strings "$binary" | grep -F "$SOURCE/" | grep -vF "$BUILD/lib" || true)" ""
done

umask 022
export TZ=UTC
cp -r "$WORK/source" source
use_compiler_cache "$PWD"
ROCM_CK_TARGETS=cpu quietly source/packaging/configure.sh "$PWD/release" "-DROCM_CK_CLANG=$CLANG" \
    -DROCM_CK_BUILD_KERNELS=OFF -DCMAKE_INSTALL_LIBDIR:PATH=lib
quietly cmake --build release

package() {
    quietly "${@:3}" cpack --config "$1/CPackConfig.cmake" -G 'DEB;RPM;TGZ' -B "$PWD/$2" \
        -D 'CPACK_COMPONENTS_ALL=rocm-ck-libs;rocm-ck;rocm-ck-dev'
}
# In a namespace of its own, the builder has another user ID.
as_another=(unshare --map-user=1234 --map-group=1234)
"${as_another[@]}" true 2>/dev/null || as_another=()
package release first "${as_another[@]}"
umask 077
TZ=XYZ-11 package "$WORK/release" second
files=(first/*.*)
same ${#files[@]} 7
for file in "${files[@]}"; do cmp "$file" "second/${file#*/}"; done
