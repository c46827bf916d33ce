cmake_minimum_required(VERSION 3.25)
project(example-gemm LANGUAGES CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_executable(example-gemm main.cpp)
target_link_libraries(example-gemm PRIVATE rocm_ck::host)
