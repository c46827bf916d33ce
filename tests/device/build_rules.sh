#!/usr/bin/env bash
# rocm_ck_add_kernels() in a small project: what it refuses, and what it rebuilds.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

mkdir "a project"
cd "a project"
cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(small NONE)
add_executable(rocm_ck::tool IMPORTED)
set_target_properties(rocm_ck::tool PROPERTIES IMPORTED_LOCATION "$BUILD/bin/rocm-ck")
include("$SOURCE/cmake/RocmCkKernels.cmake")
_rocm_ck_use_headers("$SOURCE/rocm_ck/include" "$SOURCE/device/include")
rocm_ck_add_kernels(small SOURCES one.hip two.hip FILTER "\${FILTER}")
END
echo '#define VALUE 1' >value.h
echo 'extern "C" __attribute__((global)) void two() {}' >two.hip
printf '#include "value.h"\nextern "C" __attribute__((global)) void one(int* p) { *p = VALUE; }\n' >one.hip
configure() { cmake -S . -B out -G Ninja -DFILTER= "$@"; }
compiled() { ninja -C out | grep -o 'Compiling.*' | sort | paste -sd,; }

expect 1 'does not know the.* target.*gfx9999' configure -DROCM_CK_TARGETS='gfx942;gfx9999'
expect 1 'matches nothing' configure -DROCM_CK_TARGETS=gfx942 -DFILTER=three
expect 0 '' configure -DROCM_CK_TARGETS=gfx942:xnack+
same "$(compiled)" "Compiling one for gfx942:xnack+,Compiling two for gfx942:xnack+"
expect 0 'no work to do' ninja -C out
echo '#define VALUE 2' >value.h
same "$(compiled)" "Compiling one for gfx942:xnack+"
expect 0 '' configure -DROCM_CK_TARGETS='GFX942:xnack+, gfx942:xnack-'
same "$(compiled)" "Compiling one for gfx942:xnack-,Compiling two for gfx942:xnack-"
same "$(rocm-ck ls --json out/packs/small_gfx942.kpack | jq '.entries | length')" 4
expect 0 '' configure -DROCM_CK_TARGETS=gfx1100
expect 0 '' ninja -C out
same "$(ls out/packs)" small_gfx1100.kpack

# Without an assembler the pack holds PTX, and a header still counts as an input.
expect 0 '' configure -DROCM_CK_TARGETS=SM_90a -DROCM_CK_PTXAS=OFF
same "$(compiled)" "Compiling one for sm_90,Compiling two for sm_90"
echo '#define VALUE 3' >value.h
same "$(compiled)" "Compiling one for sm_90"
expect 0 '2 entries' rocm-ck extract out/packs/small_sm_90.kpack -o ptx
expect 0 'target sm_90a' cat ptx/sm_90/one.co
expect 1 'not.*ptxas' configure -DROCM_CK_PTXAS=/bin/false
expect 0 '' configure -DROCM_CK_TARGETS=gfx1100

cat >two.hip <<'END'
#include <rocm_ck/device/gemm/kernel.hpp>
using namespace rocm_ck;
constexpr GemmVariant kList[] = {
    {"typo", {.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}}}, {{100, 64, 32}, {2, 2, 1}}}};
ROCM_CK_EXPORT_VARIANTS(kList);
END
expect 1 'block_tile.m must be divisible' ninja -C out
