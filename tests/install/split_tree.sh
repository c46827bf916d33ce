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
    same "$(dpkg-deb --field out/solver-${target}_*.deb Depends)" "solver (>= 2.3), solver (<< 3)"
    same "$(rpm -qpl out/solver-$target-*.rpm | grep '[^/]\.kpack$')" "/usr/lib/solver/.kpack/my_solver_$target.kpack"
    dpkg-deb --extract out/solver-${target}_*.deb root
done
diff -r project/tree root/usr/lib/solver

# The tree's own library is neither offered to the system nor asked of it.
expect 0 'libc\.so\.6' rpm -qp --requires --provides out/solver-2*.rpm
[[ $output != *libsolver* ]] || fail "$output"
expect 0 '^libc6 [^,]*$' dpkg-deb --field out/solver_*.deb Depends
