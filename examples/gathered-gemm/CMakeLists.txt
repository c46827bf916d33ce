cmake_minimum_required(VERSION 3.25)
project(gathered_gemm LANGUAGES CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_library(gathered_gemm MODULE families.cpp)
target_link_libraries(gathered_gemm PRIVATE rocm_ck::host)

# `--families` looks for packs in rocm_ck/ beside the library.
rocm_ck_add_kernels(gathered_gemm SOURCES gathered_gemm.hip OUTPUT_DIRECTORY rocm_ck)
