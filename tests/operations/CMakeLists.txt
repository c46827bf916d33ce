set(warnings -Wall -Wextra -Werror)
rocm_ck_add_kernels(extremes SOURCES extremes.hip COMPILE_OPTIONS ${warnings} TARGETS cpu sm_90 gfx90a gfx1100)
rocm_ck_add_kernels(three_steps SOURCES three_steps.hip COMPILE_OPTIONS ${warnings} TARGETS cpu sm_90 gfx90a gfx1100)

add_executable(operation_tests calls_test.cpp refusals_test.cpp numerics_test.cpp)
target_link_libraries(operation_tests PRIVATE rocm_ck_checks GTest::gtest_main GTest::gmock)
target_compile_options(operation_tests PRIVATE -O0)
set_target_properties(operation_tests PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME operations.calls COMMAND operation_tests --gtest_brief=1)
set_tests_properties(operations.calls PROPERTIES ENVIRONMENT "ROCM_CK_PATH=${CMAKE_CURRENT_BINARY_DIR}/packs")

rocm_ck_shell_test(operations.users_family users_family.sh)
