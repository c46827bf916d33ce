cmake_minimum_required(VERSION 3.25)
project(example-llm-decode LANGUAGES CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_executable(example-llm-decode main.cpp)
target_link_libraries(example-llm-decode PRIVATE rocm_ck::host)
