cmake_minimum_required(VERSION 3.25)
project(example-c LANGUAGES C CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_executable(example-c main.c)
target_link_libraries(example-c PRIVATE rocm_ck::host)
