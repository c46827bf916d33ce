# The schema. It configures on its own, inside rocm_ck, or inside another project that guards
# add_subdirectory() with CK_ENABLE_ROCM_CK.
cmake_minimum_required(VERSION 3.21)
project(rocm_ck_schema LANGUAGES CXX)

if(DEFINED CK_ENABLE_ROCM_CK AND NOT CK_ENABLE_ROCM_CK)
    return()
endif()

add_library(rocm_ck INTERFACE)
add_library(rocm_ck::schema ALIAS rocm_ck)
set_target_properties(rocm_ck PROPERTIES EXPORT_NAME schema)
target_compile_features(rocm_ck INTERFACE cxx_std_20)
target_include_directories(rocm_ck INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")

find_path(ROCM_CK_TILE_INCLUDE_DIR ck_tile/core/numeric/integer.hpp
    PATHS "${CMAKE_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/../include" NO_DEFAULT_PATH)
if(ROCM_CK_TILE_INCLUDE_DIR AND NOT TARGET ck_tile_headers)
    add_library(ck_tile_headers INTERFACE)
    target_include_directories(ck_tile_headers SYSTEM INTERFACE "${ROCM_CK_TILE_INCLUDE_DIR}")
endif()

set(test_by_default OFF)
if((PROJECT_IS_TOP_LEVEL OR CK_ENABLE_ROCM_CK) AND (BUILD_TESTING OR NOT DEFINED BUILD_TESTING))
    set(test_by_default ON)
endif()
option(ROCM_CK_BUILD_TESTS "Build rocm_ck's tests" ${test_by_default})
if(ROCM_CK_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
