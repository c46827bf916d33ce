#!/usr/bin/env bash
# The examples, copied out of the checkout and built against installs that have been moved.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

cp -r "$SOURCE/examples" .
for package in librocm-ck0 librocm-ck-dev rocm-ck rocm-ck-cpu rocm-ck-gfx942; do
    dpkg-deb --extract "$PACKAGES/$package"_*.deb unpacked
done
mv unpacked/usr 'a prefix'
for example in gemm c plain-kernel kernel-library; do
    build_project examples/$example $example "-DCMAKE_PREFIX_PATH=$PWD/a prefix" -DROCM_CK_TARGETS=gfx942,cpu
    expect 0 'verified' "$(find $example -maxdepth 1 -type f -name 'example-*')"
done
# These packages hold only a few GEMMs, so this example first says what it lacks.
build_project examples/transformer-block block "-DCMAKE_PREFIX_PATH=$PWD/a prefix"
expect 1 'not available' block/example-transformer-block
ROCM_CK_PATH=$BUILD/lib/rocm_ck expect 0 'verified' block/example-transformer-block
build_project examples/llm-decode decode "-DCMAKE_PREFIX_PATH=$PWD/a prefix"
expect 1 'not available' decode/example-llm-decode
ROCM_CK_PATH=$BUILD/lib/rocm_ck expect 0 'verified' decode/example-llm-decode 1 3
build_project examples/residual-block residual "-DCMAKE_PREFIX_PATH=$PWD/a prefix"
expect 1 'not available' residual/example-residual-block
ROCM_CK_PATH=$BUILD/lib/rocm_ck expect 0 'verified' residual/example-residual-block

# Tarballs, and pkg-config.
unpack_tarballs cluster host cpu
expect 0 ' passed, 0 failed' cluster/bin/rocm-ck check
expect 1 'install rocm-ck-gfx942' cluster/bin/rocm-ck query --target gfx942 gemm_f16_small
unpack_tarballs cluster gfx942
quietly cluster/bin/rocm-ck query --target gfx942 gemm_f16_small
read -ra flags < <(PKG_CONFIG_PATH=$PWD/cluster/lib/pkgconfig pkg-config --cflags --libs rocm_ck)
cc examples/c/main.c -o by-pkg-config "${flags[@]}"
LD_LIBRARY_PATH=cluster/lib expect 0 'verified' ./by-pkg-config

# DESTDIR: everything is under it, and nothing names the place where it was built.
DESTDIR=$PWD/staged quietly cmake --install "$WORK/release" --prefix /opt/somewhere
expect 0 ' passed, 0 failed' staged/opt/somewhere/bin/rocm-ck check
same "$(grep -rlF "$WORK" staged || true)" ""
same "$(cd staged/opt/somewhere && find . -name kpack.h -o -name librocm_kpack.so.0 | sort | xargs)" \
    "./include/rocm_ck/compat/rocm_kpack/kpack.h ./lib/rocm_ck/compat/librocm_kpack.so.0"

# A program written for AMD's library finds ours in the compat directory, and only there.
mkdir amd
cat >amd/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(for_amd C)
find_package(rocm-kpack 0.1 REQUIRED)
add_executable(count count.c)
target_link_libraries(count PRIVATE rocm::rocm_kpack)
END
cat >amd/count.c <<'END'
#include <rocm_kpack/kpack_types.h>
static kpack_archive_t archive;
#include <rocm_kpack/kpack_export.h>
KPACK_API int main(int argc, char** argv);
#include <rocm_kpack/kpack.h>
int main(int argc, char** argv) {
    size_t count = 0;
    if (kpack_open(argv[argc - 1], &archive) == KPACK_SUCCESS)
        kpack_get_architecture_count(archive, &count);
    return (int)count;
}
END
expect 1 'rocm-kpack' cmake -S amd -B without "-DCMAKE_PREFIX_PATH=$PWD/cluster"
build_project amd with "-DCMAKE_PREFIX_PATH=$PWD/cluster/lib/rocm_ck/compat"
expect 2 '' with/count cluster/lib/rocm_ck/rocm_ck_gfx942.kpack
