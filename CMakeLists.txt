cmake_minimum_required(VERSION 3.25)
project(rocm_ck VERSION 0.1.0 LANGUAGES C CXX
    DESCRIPTION "Per-GPU kernel packs for one host binary")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

option(ROCM_CK_BUILD_TESTS "Build rocm_ck's tests" OFF)
option(ROCM_CK_BUILD_EXAMPLES "Build rocm_ck's examples" ${PROJECT_IS_TOP_LEVEL})
option(ROCM_CK_BUILD_KERNELS "Build the kernels that rocm_ck ships" ON)
option(ROCM_CK_INSTALL "Install rocm_ck" ON)
option(ROCM_CK_WERROR "Treat warnings in rocm_ck's host code as errors" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
include(GNUInstallDirs)
if(ROCM_CK_BUILD_TESTS)
    enable_testing()
    set(ROCM_CK_TEST_ROOT "${PROJECT_BINARY_DIR}")
endif()

add_subdirectory(rocm_ck)
add_subdirectory(host)

include(cmake/RocmCkKernels.cmake)
_rocm_ck_use_headers("${PROJECT_SOURCE_DIR}/rocm_ck/include" "${PROJECT_SOURCE_DIR}/device/include")
include(cmake/RocmCkPackages.cmake)
_rocm_ck_use_runtime(${PROJECT_VERSION} "${PROJECT_BINARY_DIR}/lib")
add_subdirectory(device)

if(ROCM_CK_INSTALL)
    add_subdirectory(packaging)
endif()
if(ROCM_CK_BUILD_EXAMPLES)
    add_subdirectory(examples)
endif()
if(ROCM_CK_BUILD_TESTS)
    add_subdirectory(tests)
endif()
