# Each example is also a project of its own, which finds an installed rocm_ck.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
add_compile_options(-Wall -Wextra $<$<BOOL:${ROCM_CK_WERROR}>:-Werror>)
add_subdirectory(gemm)
add_subdirectory(c)
add_subdirectory(transformer-block)
if(ROCM_CK_BUILD_KERNELS AND NOT ROCM_CK_KERNELS)
    add_subdirectory(plain-kernel)
endif()
