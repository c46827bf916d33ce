cmake_minimum_required(VERSION 3.25)
project(example-residual-block LANGUAGES CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_executable(example-residual-block main.cpp)
target_link_libraries(example-residual-block PRIVATE rocm_ck::host)
