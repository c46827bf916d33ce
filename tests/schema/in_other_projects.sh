#!/usr/bin/env bash
# rocm_ck/ by itself, and inside a parent project that has CK Tile's headers.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"
mkdir -p parent/include/ck_tile/core/numeric
cp -r "$SOURCE/rocm_ck" alone
cp -r "$SOURCE/rocm_ck" parent/rocm_ck
expect 0 '' cmake -S alone -B alone/out -G Ninja
expect 0 'compile_fail.k_batch_zero' ctest --test-dir alone/out -N -L ROCM_CK_COMPILE_FAIL

cat >parent/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.21)
project(parent CXX)
option(CK_ENABLE_ROCM_CK "" OFF)
enable_testing()
add_subdirectory(rocm_ck)
END
echo 'namespace ck_tile { using index_t = int; using long_index_t = long; }' \
    >parent/include/ck_tile/core/numeric/integer.hpp
expect 0 '' cmake -S parent -B out -G Ninja
expect 1 'unknown target' ninja -C out smoke-rocm-ck
expect 0 '' cmake -S parent -B out -DCK_ENABLE_ROCM_CK=ON
expect 0 '100% tests passed' ninja -C out smoke-rocm-ck
expect 0 'PASSED.* 1 test' out/rocm_ck/tests/rocm_ck_schema_tests --gtest_filter='CkTile.*'
