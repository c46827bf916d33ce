# A kernel library with an op family of its own. `cpack -G DEB` makes ramp, ramp-dev, ramp-gfx942...
cmake_minimum_required(VERSION 3.25)
project(ramp VERSION 1.0.0 LANGUAGES CXX DESCRIPTION "Evenly spaced numbers on any GPU")

if(NOT TARGET rocm_ck::host)
    find_package(rocm_ck REQUIRED)
endif()
include(GNUInstallDirs)

add_library(ramp SHARED ramp.cpp)
target_include_directories(ramp PUBLIC include)
target_link_libraries(ramp PRIVATE rocm_ck::host ${CMAKE_DL_LIBS})
set_target_properties(ramp PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1 CXX_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}" INSTALL_RPATH "$ORIGIN")

add_executable(example-ramp main.cpp)
target_link_libraries(example-ramp PRIVATE ramp)
set_target_properties(example-ramp PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

# The packs lie in rocm_ck/ beside the library, in the build tree as in an install.
rocm_ck_add_kernels(ramp SOURCES ramp.hip OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/rocm_ck")
rocm_ck_add_packages(ramp TARGETS ramp example-ramp HEADERS include
    MAINTAINER "The rocm_ck contributors <rocm-ck@example.invalid>" LICENSE_NAME MIT LICENSE_FILE LICENSE)
