#!/usr/bin/env bash
# A tree laid out as by `rocm-ck split` becomes a host package and one package for each GPU.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

unpack_tarballs prefix host
mkdir -p project/tree/{.kpack,bin,lib}
echo 'int answer(void) { return 42; }' | cc -x c - -shared -fPIC -Wl,-soname,libsolver.so.1 -o project/tree/lib/libsolver.so.1
echo 'int answer(void); int main(void) { return answer(); }' |
    cc -x c - -x none project/tree/lib/libsolver.so.1 "-Wl,-rpath,\$ORIGIN/../lib" -o project/tree/bin/solve
echo 'extern "C" __attribute__((global)) void solve() {}' >solve.hip
for target in gfx942 gfx1100; do
    compile_kernel $target solve.hip solve.co
    quietly rocm-ck pack -o project/tree/.kpack/my_solver_$target.kpack solve.co
done
echo 'Copyright 2026 The rocm_ck contributors' >project/COPYING

# The author's text arrives as it was written.
# shellcheck disable=SC2016
text='100% "fast"; ${HOME} @CMAKE_COMMAND@ \n %{name} %(echo expanded) $(id)'
description=$'first\n%files\n# hash\n\nDepends: '$text
configure() {
    cat >project/CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(solver VERSION 2.3 LANGUAGES C)
find_package(rocm_ck REQUIRED)
rocm_ck_add_packages(solver TREE tree SUMMARY [=[$text]=] DESCRIPTION [=[$description]=]
    MAINTAINER "The rocm_ck contributors <rocm-ck@example.invalid>" LICENSE_NAME MIT LICENSE_FILE COPYING $*)
END
    cmake -S project -B build "-DCMAKE_PREFIX_PATH=$PWD/prefix"
}
expect 1 'no pack for gfx90a' configure PROCESSORS gfx942 gfx90a
expect 1 'is not a package name' configure PACKAGE Solver_1
quietly configure PROCESSORS gfx942 gfx1100
quietly cpack --config build/CPackConfig.cmake -G 'DEB;RPM' -B "$PWD/out"

same "$(dpkg-deb --field out/solver_*.deb Description)" "$text"$'\n first\n %files\n # hash\n .\n Depends: '"$text"
same "$(rpm -qp --queryformat '%{SUMMARY}|%{DESCRIPTION}' out/solver-2*.rpm | sed 's/^\xc2\xa0//')" \
    "$text|$description"

dpkg-deb --extract out/solver_*.deb root
same "$(find root -name '*.kpack' -type f)" ""
expect 42 '' root/usr/lib/solver/bin/solve
for target in gfx942 gfx1100; do
    same "$(dpkg-deb --field out/solver-${target}_*.deb Depends)" "solver (= 2.3-1)"
    same "$(rpm -qpl out/solver-$target-*.rpm | grep '[^/]\.kpack$')" "/usr/lib/solver/.kpack/my_solver_$target.kpack"
    dpkg-deb --extract out/solver-${target}_*.deb root
done
diff -r project/tree root/usr/lib/solver

# The tree's own library is neither offered to the system nor asked of it.
expect 0 'libc\.so\.6' rpm -qp --requires --provides out/solver-2*.rpm
[[ $output != *libsolver* ]] || fail "$output"
expect 0 '^libc6 [^,]*$' dpkg-deb --field out/solver_*.deb Depends

quietly configure OLDEST_HOST 2.1
quietly cpack --config build/CPackConfig.cmake -G DEB -B "$PWD/older" -D CPACK_COMPONENTS_ALL=solver-gfx942
same "$(dpkg-deb --field older/*.deb Depends)" "solver (>= 2.1), solver (<< 3)"
expect 1 'OLDEST_HOST of solver is later' configure VERSION 2.3~rc1 OLDEST_HOST 2.3
expect 1 'not numbers and dots' configure VERSION v2

# What a real SDK has besides: a kernel database, families, hard links, a script for the builder's
# Python, a library for another CPU, a runtime that this machine lacks, and an interrupted run's files.
cd project/tree
mkdir -p .rocm-ck-AbC123 library images/amd-gfx11{xx,5x}
touch .rocm-ck-AbC123/0 library/T_{fallback,gfx942}.dat images/amd-gfx11{xx,5x}/kernel.aks2
echo '#!/home/builder/bin/python3' >bin/script
chmod +x bin/script
ln bin/solve bin/same
: | cc -x c - -shared -Wl,-soname,libamdhip64.so.99 -o ../hip.so
: | cc -x c - -shared -x none -Wl,--no-as-needed ../hip.so -o lib/libgpu.so
patchelf --add-needed "\$ORIGIN/../lib/libsolver.so.1" lib/libgpu.so
arm=("$CLANG" -x c /dev/null --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib)
"${arm[@]}" -Wl,-soname,ld-linux-aarch64.so.1 -o ../arm.so
"${arm[@]}" -x none ../arm.so -o lib/libarm.so
cd ../..
echo debug >project/solver.kdebug
quietly configure VERSION 2.3~rc1 DEBUG_PACK solver.kdebug
rm -r out root
expect 0 'libamdhip64.so.99 is not on this machine' \
    cpack --config build/CPackConfig.cmake -G 'DEB;RPM;TGZ' -B "$PWD/out"
same "$(dpkg-deb --field out/solver-gfx1100_*.deb Depends)" "solver (= 2.3~rc1-1), solver-gfx11xx (= 2.3~rc1-1)"
expect 0 '^solver-gfx115x [^,]*, solver-gfx11xx [^,]*$' dpkg-deb --field out/solver-gfx1151_*.deb Depends
expect 0 'library/T_gfx942.dat' dpkg-deb --contents out/solver-gfx942_*.deb
expect 0 'solver.kdebug' dpkg-deb --contents out/solver-debug_*.deb
same "$(rpm -qpl out/*.rpm | grep -E '\.(dat|aks2|kpack)$' | grep -v '/\.kpack$' | sort | uniq -d)" ""
expect 0 'libamdhip64.so.99' rpm -qp --requires out/solver-2*.rpm
[[ $output != *aarch64* && $output != *python* && $output != *ORIGIN* ]] || fail "$output"
same "$(rpm -qp --queryformat '[%{FILENLINKS} %{BASENAMES}\n]' out/solver-2*.rpm | grep '^2 s')" $'2 same\n2 solve'
expect 0 'bin/s[a-z]+ link to' tar -tvf out/solver-host-*.tar.gz
for package in out/*.deb; do
    [[ $package == *debug* ]] || dpkg-deb --extract "$package" root
done
[[ root/usr/lib/solver/bin/solve -ef root/usr/lib/solver/bin/same ]] || fail "the .deb lost a hard link"
rm -r project/tree/.rocm-ck-*
diff -r project/tree root/usr/lib/solver

printf damage | dd of=project/tree/.kpack/my_solver_gfx942.kpack bs=1 seek=200 conv=notrunc status=none
expect 1 'my_solver_gfx942.kpack' cpack --config build/CPackConfig.cmake -G TGZ -B "$PWD/damaged"
