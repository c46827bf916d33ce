if(NOT ROCM_CK_BUILD_KERNELS)
    return()
endif()

set(ROCM_CK_KERNELS "" CACHE STRING "Build only the kernel sources whose names match this regex")
file(GLOB sources CONFIGURE_DEPENDS */*.hip)
file(GLOB schemas CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/rocm_ck/include/rocm_ck/ops/*/*spec.hpp")

# The other targets keep none of these sources' variants. The test device.targets holds that true.
set_property(SOURCE gemm/gemm_mx.hip PROPERTY ROCM_CK_TARGETS cpu gfx950 gfx1250 gfx12-5-generic)
set_property(SOURCE gemm/gemm_f8.hip PROPERTY ROCM_CK_TARGETS
    cpu sm_90 gfx942 gfx950 gfx1200 gfx1201 gfx12-generic gfx1250 gfx12-5-generic)
set_property(SOURCE gemm/gemm_hopper_16.hip gemm/gemm_hopper_8.hip gemm/gemm_hopper_options.hip
    gemm/gemm_hopper_int4.hip fmha/fmha_fwd_hopper.hip fmha/fmha_bwd_hopper.hip
    PROPERTY ROCM_CK_TARGETS sm_90)
set_property(SOURCE conv/conv_hopper.hip contraction/contraction_hopper.hip PROPERTY ROCM_CK_TARGETS sm_90)

# The tests' build would take too long with every kernel for every family of instructions.
set(ROCM_CK_SAMPLED_TARGETS "" CACHE STRING "Targets that get only plain GEMMs and attention forward")
foreach(source IN LISTS sources)
    if(ROCM_CK_SAMPLED_TARGETS AND NOT source MATCHES "/(gemm_(f16|bf16_f32|f8|mx)|fmha_fwd)\\.hip$")
        get_property(kept SOURCE "${source}" PROPERTY ROCM_CK_TARGETS)
        if(NOT kept)
            get_property(kept GLOBAL PROPERTY ROCM_CK_ALL_TARGETS)
        endif()
        list(REMOVE_ITEM kept ${ROCM_CK_SAMPLED_TARGETS})
        set_property(SOURCE "${source}" PROPERTY ROCM_CK_TARGETS ${kept})
    endif()
endforeach()

rocm_ck_add_kernels(rocm_ck SHARE_CODE
    SOURCES ${sources} FILTER "${ROCM_CK_KERNELS}"
    PRECOMPILE_HEADERS <rocm_ck/device/export.hpp> <rocm_ck/gemm_spec.hpp> <numeric> ${schemas}
    COMPILE_OPTIONS "$<IF:$<BOOL:${ROCM_CK_WERROR}>,-Wall$<SEMICOLON>-Wextra$<SEMICOLON>-Werror,-w>"
    OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/rocm_ck")
