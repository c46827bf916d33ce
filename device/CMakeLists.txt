if(NOT ROCM_CK_BUILD_KERNELS)
    return()
endif()

set(ROCM_CK_KERNELS "" CACHE STRING "Build only the kernel sources whose names match this regex")
file(GLOB sources CONFIGURE_DEPENDS */*.hip)
rocm_ck_add_kernels(rocm_ck
    SOURCES ${sources} FILTER "${ROCM_CK_KERNELS}"
    COMPILE_OPTIONS -Wall -Wextra $<$<BOOL:${ROCM_CK_WERROR}>:-Werror>
    OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/rocm_ck")
