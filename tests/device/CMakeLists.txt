# One target for each family of instructions.
set(warnings -Wall -Wextra -Werror)
rocm_ck_add_kernels(options SOURCES options.hip COMPILE_OPTIONS ${warnings}
    TARGETS cpu sm_80 sm_90 gfx908 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1201 gfx1250)
rocm_ck_add_kernels(specialized SOURCES specialized.hip COMPILE_OPTIONS ${warnings} TARGETS cpu sm_90)
rocm_ck_add_kernels(random SOURCES random_specs.hip TARGETS cpu
    INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/rocm_ck/tests"
    COMPILE_OPTIONS ${warnings} -fconstexpr-steps=100000000)
rocm_ck_add_kernels(pinned SOURCES "${PROJECT_SOURCE_DIR}/rocm_ck/tests/pinned_fingerprints.cpp"
    TARGETS gfx942 OUTPUT_DIRECTORY pinned)
rocm_ck_add_kernels(hip_headers HIP_HEADERS SOURCES with_hip_headers.hip TARGETS gfx908 gfx90a)

rocm_ck_add_kernels(operators SOURCES operator_options.hip TARGETS cpu COMPILE_OPTIONS ${warnings})
add_library(operator_references MODULE operator_references.cpp)
target_link_libraries(operator_references PRIVATE rocm_ck_private)
add_test(NAME device.operator_references COMMAND python3
    "${CMAKE_CURRENT_SOURCE_DIR}/operator_references.py" $<TARGET_FILE:operator_references>)
set_tests_properties(device.operator_references PROPERTIES SKIP_RETURN_CODE 77)

add_executable(hip_headers_main hip_headers_main.cpp)
target_link_libraries(hip_headers_main PRIVATE rocm_ck_host rocm_ck_private)

rocm_ck_shell_test(device.cpu run_on.sh cpu)
rocm_ck_shell_test(device.gpu run_on.sh gpu)
rocm_ck_shell_test(device.instructions instructions.sh)
rocm_ck_shell_test(device.build_rules build_rules.sh)
rocm_ck_shell_test(device.targets targets.sh)

foreach(target_and_kernels IN ITEMS gfx908/12 gfx90a/10 gfx942/14 gfx950/20 gfx1100/7 gfx1201/8 gfx1250/11 sm_90/8)
    string(REPLACE "/" ";" arguments ${target_and_kernels})
    list(GET arguments 0 target)
    rocm_ck_shell_test(device.lane_layouts_${target} lane_layouts.sh ${arguments})
endforeach()
