#!/usr/bin/env bash
# usage: toolchain.sh DIRECTORY
# Installs conda-forge's GCC with the glibc 2.28 sysroot there, unless it is there already, and
# prints the path of its CMake toolchain file.
set -euo pipefail
directory=$(realpath -m -- "$1")
original=$(dirname "$(readlink -f "$0")")/portable.cmake
lacks() { echo "A build for any Linux needs $1." >&2; exit 1; }

[[ -f /usr/lib/x86_64-linux-gnu/libzstd.a ]] || lacks "the static libraries of Debian for x86-64"
if [[ ! -f $directory/portable.cmake ]]; then
    command -v micromamba >/dev/null || lacks "micromamba, to install its compiler"
    echo "Installing the compiler for glibc 2.28 in $directory" >&2
    micromamba create -y -q -p "$directory" -c conda-forge gxx_impl_linux-64=12.4 sysroot_linux-64=2.28 >&2 ||
        lacks "a compiler from conda-forge, which micromamba could not install"
    # This would put the directory's path into every program.
    rm "$directory"/lib/gcc/*/*/specs
fi
# The compiler gets the other libraries' headers, but no part of the system's own C library.
include=$directory/x86_64-conda-linux-gnu/sysroot/usr/include
for header in /usr/include/* /usr/include/x86_64-linux-gnu/*; do
    [[ -e $include/${header##*/} ]] || ln -sfn "$header" "$include/"
done
cmp -s "$original" "$directory/portable.cmake" || cp "$original" "$directory/"
echo "$directory/portable.cmake"
