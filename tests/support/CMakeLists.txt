foreach(variant new old)
    add_library(hip_stub_${variant} SHARED hip_stub.cpp)
    target_include_directories(hip_stub_${variant} PRIVATE ..)
    target_compile_features(hip_stub_${variant} PRIVATE cxx_std_20)
    target_compile_options(hip_stub_${variant} PRIVATE -Wall -Wextra -Werror -O1)
    target_link_options(hip_stub_${variant} PRIVATE LINKER:-Bsymbolic)
    set_target_properties(hip_stub_${variant} PROPERTIES
        OUTPUT_NAME amdhip64 LIBRARY_OUTPUT_DIRECTORY ${variant})
endforeach()
target_compile_definitions(hip_stub_old PRIVATE HIP_STUB_OLD_LAYOUT_ONLY)
set_target_properties(hip_stub_new PROPERTIES SOVERSION 7)
set_target_properties(hip_stub_old PROPERTIES SOVERSION 5)

add_library(cuda_stub SHARED cuda_stub.cpp)
target_compile_features(cuda_stub PRIVATE cxx_std_20)
target_compile_options(cuda_stub PRIVATE -Wall -Wextra -Werror -O0)

# Objects for tests to pack in their own ways, whatever ROCM_CK_TARGETS says.
rocm_ck_add_kernels(plain SOURCES kernels/first.hip kernels/second.hip
    TARGETS gfx908 gfx90a gfx90a:xnack+ gfx90a:xnack- gfx942 gfx1030 gfx1150 gfx1200 gfx10-3-generic)
rocm_ck_add_kernels(plain_v6 SOURCES kernels/first.hip TARGETS gfx942 COMPILE_OPTIONS -mcode-object-version=6)
rocm_ck_add_kernels(schema TARGETS gfx942 gfx950 SOURCES kernels/gemm_f16.hip kernels/gemm_f8.hip)
rocm_ck_add_kernels(single TARGETS gfx942 SOURCES kernels/gemm_one.hip)
rocm_ck_add_kernels(two_tiles SOURCES kernels/two_tiles.hip TARGETS sm_90)
rocm_ck_add_kernels(counting SOURCES kernels/counting.hip TARGETS cpu)
