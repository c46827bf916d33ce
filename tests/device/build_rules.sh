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
set_property(SOURCE two.hip PROPERTY ROCM_CK_TARGETS \${TWO_FOR})
rocm_ck_add_kernels(small SOURCES one.hip two.hip FILTER "\${FILTER}" \${MORE})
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

# Targets that share code get what compiling for each would give, and follow a precompiled header.
cmake -S . -B apart -G Ninja -DFILTER= -DROCM_CK_TARGETS='gfx12-generic;gfx1201' >/dev/null
expect 0 '' ninja -C apart
expect 0 '' configure -DROCM_CK_TARGETS='gfx12-generic;gfx1201;gfx942' -DTWO_FOR=gfx942 \
    -DMORE='SHARE_CODE;PRECOMPILE_HEADERS;value.h'
same "$(compiled)" "Compiling one for gfx12-generic,Compiling one for gfx942,Compiling two for gfx942"
loaded() { "$(dirname "$(realpath "$CLANG")")/llvm-objcopy" -O binary -j .note -j .rodata -j .text "$1" - | md5sum; }
same "$(loaded out/small.objects/gfx1201/one.co)" "$(loaded apart/small.objects/gfx1201/one.co)"
echo '#define VALUE 4' >value.h
same "$(compiled)" "Compiling one for gfx12-generic,Compiling one for gfx942,Compiling two for gfx942"
[[ $(loaded out/small.objects/gfx1201/one.co) != "$(loaded apart/small.objects/gfx1201/one.co)" ]]

# A launcher's cache serves another build directory, where a header still counts as an input.
export CCACHE_DIR=$PWD/cache
for directory in first second; do
    expect 0 '' cmake -S . -B $directory -G Ninja -DFILTER= -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
        -DROCM_CK_TARGETS='cpu;sm_90;gfx942;gfx12-generic;gfx1201' -DROCM_CK_PTXAS=OFF \
        -DMORE='SHARE_CODE;PRECOMPILE_HEADERS;value.h;COMPILE_OPTIONS;-Werror;-Wno-ignored-attributes' '-DTWO_FOR=gfx942;sm_90'
    ccache --zero-stats >/dev/null
    expect 0 '' ninja -C $directory small.objects/cpu/one.co packs/small_{sm_90,gfx942,gfx1201}.kpack
done
same "$(ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { hits += $2 } END { print hits }')" 6
cmp first/packs/small_gfx1201.kpack second/packs/small_gfx1201.kpack
echo '#define VALUE 5' >value.h
expect 0 'Compiling one for gfx942' ninja -C second packs/small_gfx942.kpack
expect 0 '' configure -DROCM_CK_TARGETS=gfx1100 -DTWO_FOR= -DMORE=

cat >two.hip <<'END'
#include <rocm_ck/device/gemm/kernel.hpp>
using namespace rocm_ck;
constexpr GemmVariant kList[] = {
    {"typo", {.dtype = DataType::FP16, .ops = {GemmOp{"A", "B", "C"}}}, {{100, 64, 32}, {2, 2, 1}}}};
ROCM_CK_EXPORT_VARIANTS(kList);
END
expect 1 'block_tile.m must be divisible' ninja -C out
