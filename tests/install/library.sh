#!/usr/bin/env bash
# examples/kernel-library, as its author builds and packages it against an installed rocm_ck.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

unpack_tarballs prefix host cpu
options=("-DCMAKE_PREFIX_PATH=$PWD/prefix" -DCMAKE_BUILD_TYPE=Release)
package() { quietly cpack --config "$1/CPackConfig.cmake" -G 'DEB;RPM;TGZ' -B "$PWD/$1/out"; }
cp -r "$SOURCE/examples/kernel-library" ramp
build_project ramp first "${options[@]}" -DROCM_CK_TARGETS=gfx942,cpu
package first
same "$(cd first/out && printf '%s\n' *.deb | sed 's/_.*//' | LC_ALL=C sort | xargs)" \
    "ramp ramp-all ramp-cdna ramp-cpu ramp-dev ramp-gfx942"
expect 0 'librocm-ck0 \(>= ' dpkg-deb --field first/out/ramp_*.deb Depends
same "$(dpkg-deb --field first/out/ramp-gfx942_*.deb Depends)" "ramp (>= 1.0), ramp (<< 2)"
expect 0 'ramp-device = ' rpm -qp --provides first/out/ramp-gfx942-*.rpm
expect 0 'librocm_ck.so.0' rpm -qp --requires first/out/ramp-[0-9]*.rpm

# Built elsewhere, later, with another job count, umask and time zone, every byte is the same.
(
    umask 077
    export TZ=XYZ-11 JOBS=3
    mkdir elsewhere
    cp -r ramp elsewhere/source
    build_project elsewhere/source elsewhere/second "${options[@]}" -DROCM_CK_TARGETS=cpu,gfx942
    package elsewhere/second
)
for file in first/rocm_ck/*.kpack first/out/*.*; do cmp "$file" "elsewhere/second/${file#*/}"; done

# Its answers cite its own packages, and installing one changes them.
for part in host cpu; do tar -C prefix -xf first/out/ramp-$part-*.tar.gz; done
expect 0 'verified' prefix/bin/example-ramp
expect 1 'install ramp-gfx942' prefix/bin/example-ramp gfx942
tar -C prefix -xf first/out/ramp-gfx942-*.tar.gz
expect 0 '^available' prefix/bin/example-ramp gfx942

# A second library has the same family, specs and kernel names, but its kernels count down.
cp -r ramp slope
mv slope/{ramp,slope}.cpp
mv slope/{ramp,slope}.hip
mv slope/include/{ramp,slope}.hpp
sed -i 's/ramp/slope/g' slope/{CMakeLists.txt,slope.cpp,main.cpp,include/slope.hpp}
sed -i 's/f32 + static_cast/f32 - static_cast/' slope/slope.hip
build_project slope other "${options[@]}" -DROCM_CK_TARGETS=gfx1100,cpu
quietly cmake --install other --prefix prefix
"$CXX" "$SOURCE/tests/install/two_libraries.cpp" -o both -Lprefix/lib -lramp -lslope "-Wl,-rpath,$PWD/prefix/lib"
expect 0 '^12 8 12
gfx942: ramp \[\] slope \[[^]]*install slope-gfx942[^]]*\]
gfx1100: ramp \[[^]]*install ramp-gfx1100[^]]*\] slope \[\]$' ./both
expect 0 ' passed, 0 failed' prefix/bin/rocm-ck check

# No package is made with a pack that is damaged or missing.
pack=first/rocm_ck/ramp_gfx942.kpack
for harm in 'truncate -s -1' rm; do
    $harm $pack
    for format in DEB RPM TGZ; do
        expect 1 'ramp_gfx942.kpack' cpack --config first/CPackConfig.cmake -G $format -B "$PWD/broken"
    done
done
same "$(find broken -maxdepth 1 -type f)" ""
