rocm_ck_add_kernels(atomics SOURCES atomics.hip COMPILE_OPTIONS -Wall -Wextra -Werror
    TARGETS cpu sm_80 sm_90 gfx90a gfx942 gfx1100 gfx1201)

add_executable(moe_tests layer_test.cpp parts_test.cpp)
target_link_libraries(moe_tests PRIVATE rocm_ck_checks GTest::gtest_main GTest::gmock)
target_compile_options(moe_tests PRIVATE -O0)
set_target_properties(moe_tests PROPERTIES UNITY_BUILD ON EXPORT_COMPILE_COMMANDS OFF)
add_test(NAME moe.calls COMMAND moe_tests --gtest_brief=1)
set_tests_properties(moe.calls PROPERTIES ENVIRONMENT "ROCM_CK_PATH=${CMAKE_CURRENT_BINARY_DIR}/packs")

foreach(target IN ITEMS gfx942 gfx1100 sm_90)
    rocm_ck_shell_test(moe.tiles_${target} tiles.sh ${target})
endforeach()

add_library(moe_references MODULE references.cpp)
target_link_libraries(moe_references PRIVATE rocm_ck_checks)
target_compile_options(moe_references PRIVATE -O0)
add_test(NAME moe.references COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/references.py"
    $<TARGET_FILE:moe_references>)
set_tests_properties(moe.references PROPERTIES SKIP_RETURN_CODE 77 LABELS pytorch)
