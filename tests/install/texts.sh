#!/usr/bin/env bash
# Whatever an author writes in a summary, a description or a maintainer stays text in every format.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

unpack_tarballs prefix host
mkdir project
echo 'Copyright 2026 The rocm_ck contributors' >project/COPYING
echo 'extern "C" __attribute__((global)) void solve() {}' >project/solve.hip
cat >project/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(solver VERSION 2.3 LANGUAGES C)
find_package(rocm_ck REQUIRED)
rocm_ck_add_kernels(solver SOURCES solve.hip TARGETS gfx942)
rocm_ck_add_packages(solver SUMMARY "$ENV{SUMMARY}" DESCRIPTION "$ENV{DESCRIPTION}"
    MAINTAINER "$ENV{MAINTAINER}" LICENSE_NAME MIT LICENSE_FILE COPYING)
END

# Each format marks the start of a line in its own way.
from_deb() { dpkg-deb --field out/"$1"_*.deb "$2" | sed -e 's/^ \.$//' -e 's/^  \./ ./' -e 's/^ //'; }
from_rpm() { rpm -qp --queryformat "$2" out/"$1"-2*.rpm | sed 's/^\xc2\xa0//'; }

# arrives SUMMARY DESCRIPTION MAINTAINER
arrives() {
    rm -rf out
    SUMMARY=$1 DESCRIPTION=$2 MAINTAINER=$3 build_project project build "-DCMAKE_PREFIX_PATH=$PWD/prefix"
    quietly cpack --config build/CPackConfig.cmake -G 'DEB;RPM' -B "$PWD/out"
    same "$(from_deb solver Description)" "$1"$'\n'"$2"
    same "$(from_deb solver Maintainer)" "$3"
    same "$(from_rpm solver '%{SUMMARY}|%{DESCRIPTION}|%{PACKAGER}')" "$1|$2|$3"
    same "$(from_deb solver-gfx942 Description | sed 1d)" "$2"$'\n\nThis package has the kernels for gfx942.'
    same "$(from_rpm solver-gfx942 '%{DESCRIPTION}')" "$2"$'\n\nThis package has the kernels for gfx942.'
    same "$(from_deb solver Conflicts)$(rpm -qp --conflicts out/solver-2*.rpm)" ""
}

arrives 'sizes in [0, 1)' $'Conflicts: other\n\n\n\nIn (0, 1]; or [[2\n.\n.hidden\n  indented' 'A [team; B <a@example.invalid>'
# shellcheck disable=SC1003,SC2016 # none of it is to be expanded
arrives 'C:\dir\' $'ends in \\\n%package x\n%{unclosed\n#!\nGröße × 2\\' '100% %(id) ${HOME} "Q" \ <a@example.invalid>'
arrives No OFF N
