cmake_minimum_required(VERSION 3.25)
project(example-plain-kernel LANGUAGES CXX)

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()

add_executable(example-plain-kernel main.cpp)
target_link_libraries(example-plain-kernel PRIVATE rocm_ck::host)

rocm_ck_add_kernels(vectors SOURCES vectors.hip)
add_dependencies(example-plain-kernel vectors_kernels)
target_compile_definitions(example-plain-kernel PRIVATE
    PACK_DIRECTORY="$<TARGET_PROPERTY:vectors_kernels,ROCM_CK_PACK_DIRECTORY>")
