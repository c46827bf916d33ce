#!/usr/bin/env bash
# The shipped build leaves sources out for some targets, and lets others share code. Each target must
# still get the variants that compiling every source for it would give.
# shellcheck source=../support/shell.sh
source "$SOURCE/tests/support/shell.sh"

cat >CMakeLists.txt <<END
cmake_minimum_required(VERSION 3.25)
project(shipped NONE)
set(PROJECT_SOURCE_DIR "$SOURCE")
set(ROCM_CK_BUILD_KERNELS ON)
add_executable(rocm_ck::tool IMPORTED)
set_target_properties(rocm_ck::tool PROPERTIES IMPORTED_LOCATION "$BUILD/bin/rocm-ck")
include("$SOURCE/cmake/RocmCkKernels.cmake")
_rocm_ck_use_headers("$SOURCE/rocm_ck/include" "$SOURCE/device/include")
add_subdirectory("$SOURCE/device" device)
END
expect 0 '' cmake -S . -B out -G Ninja -DROCM_CK_TARGETS='default;gfx906;gfx9-4-generic;gfx1103'
grep -E 'DESC = (Compiling|Assembling)' out/build.ninja >rules

sources=("$SOURCE"/device/*/*.hip)
{
    for file in "${sources[@]}"; do
        sed -n "s|^#include \"|&${file%/*}/|p; /^#include </p" "$file"
    done
    for file in "${sources[@]}"; do
        printf 'namespace source_%s {\n#include "%s"\n}\n' "$(basename "$file" .hip)" "$file"
    done
} >shipped_sources.inc
"$CLANG" -x c++ -std=c++20 -I. -I"$SOURCE"/{rocm_ck,device}/include "$SOURCE/tests/device/list_variants.hip" -o list
./list >variants
kept() { sed -n "s/^$1.hip $2 //p" variants | xargs; }

shared=0 left_out=0
while read -r target; do
    for file in "${sources[@]}"; do
        stem=$(basename "$file" .hip)
        from=$(sed -n "s/.*Assembling $stem of \(.*\) for $target$/\1/p" rules)
        if [[ -n $from ]]; then
            same "$stem $target $(kept "$stem" "$from")" "$stem $target $(kept "$stem" "$target")"
            ((++shared))
        elif grep -q "Compiling $stem for $target$" rules; then
            expect 0 "^$stem $target ." echo "$stem $target $(kept "$stem" "$target")"
        else
            same "$stem $target $(kept "$stem" "$target")" "$stem $target "
            ((++left_out))
        fi
    done
done < <(awk '{ print $NF }' rules | sort -u)
((shared > 0 && left_out > 0))
