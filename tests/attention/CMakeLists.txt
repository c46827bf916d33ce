rocm_ck_add_kernels(random_attention SOURCES random_attention.hip TARGETS cpu
    COMPILE_OPTIONS -Wall -Wextra -Werror)
rocm_ck_shell_test(attention.random_specs random_specs.sh)
rocm_ck_shell_test(attention.paged_lane_layouts paged_lanes.sh)

add_executable(attention_tests attention_test.cpp decoding_test.cpp)
target_link_libraries(attention_tests PRIVATE rocm_ck_checks GTest::gtest_main GTest::gmock)
target_compile_options(attention_tests PRIVATE -O0)
add_test(NAME attention.whole_operation COMMAND attention_tests --gtest_brief=1)

add_executable(print_attention_reference print_reference.cpp)
target_link_libraries(print_attention_reference PRIVATE rocm_ck_checks)
target_compile_options(print_attention_reference PRIVATE -O0)
rocm_ck_shell_test(attention.reference_against_pytorch against_pytorch.sh)
set_tests_properties(attention.reference_against_pytorch PROPERTIES LABELS pytorch)
