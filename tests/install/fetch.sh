#!/usr/bin/env bash
# An application gets rocm_ck by FetchContent from a git URL, and then by add_subdirectory.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"

cp -r "$WORK/source" upstream
git -C upstream init -q -b main
git -C upstream add .
git -C upstream -c user.name=test -c user.email=test@example.invalid commit -qm Source
mkdir application
cp "$SOURCE/examples/gemm/main.cpp" application

# application_with CMAKE_LINE...
application_with() {
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(application LANGUAGES CXX)' "$@" \
        'add_executable(application main.cpp)' \
        'target_link_libraries(application PRIVATE rocm_ck::host)' >application/CMakeLists.txt
    rm -rf build
    build_project application build -DCMAKE_BUILD_TYPE=Release -DROCM_CK_TARGETS=cpu '-DROCM_CK_KERNELS=^gemm_f16$' \
        "${toolchain[@]}"
    expect 0 'verified' build/application
    [[ ! -e build/CPackConfig.cmake ]] || fail "rocm_ck took over the application's cpack"
}

# With `source` beside the build directory, and the compiler of release.sh, its objects come from the cache.
toolchain=()
[[ ! -f $TOOLCHAIN/portable.cmake ]] || toolchain=(--toolchain "$TOOLCHAIN/portable.cmake")
use_compiler_cache "$PWD"
application_with 'include(FetchContent)' \
    "FetchContent_Declare(rocm_ck GIT_REPOSITORY file://$PWD/upstream GIT_TAG main SOURCE_DIR $PWD/source)" \
    'FetchContent_MakeAvailable(rocm_ck)'
application_with 'add_subdirectory(../source rocm_ck)'
