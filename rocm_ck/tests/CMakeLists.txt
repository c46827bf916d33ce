if(NOT TARGET GTest::gtest_main)
    find_package(GTest REQUIRED)
endif()

set(schema_include "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE schema_headers CONFIGURE_DEPENDS "${schema_include}/*.hpp")

add_executable(rocm_ck_schema_tests
    arguments_test.cpp encoding_test.cpp fmha_bwd_test.cpp gemm_problem_test.cpp gemm_spec_test.cpp
    narrow_types_test.cpp operators_test.cpp preshuffle_test.cpp resolve_test.cpp targets_test.cpp)
target_link_libraries(rocm_ck_schema_tests PRIVATE rocm_ck GTest::gtest_main)
# The aborting checks exist only without NDEBUG.
target_compile_options(rocm_ck_schema_tests PRIVATE -Wall -Wextra -Werror -UNDEBUG -O0)
if(TARGET ck_tile_headers)
    target_sources(rocm_ck_schema_tests PRIVATE ck_tile_test.cpp)
    target_link_libraries(rocm_ck_schema_tests PRIVATE ck_tile_headers)
endif()
add_test(NAME schema.unit COMMAND rocm_ck_schema_tests)
set_tests_properties(schema.unit PROPERTIES LABELS ROCM_CK_SMOKE)

# Diagnostics differ between compilers, so use the other kind too where it is installed.
set(compiler_${CMAKE_CXX_COMPILER_ID} "${CMAKE_CXX_COMPILER}")
find_program(compiler_GNU NAMES g++ NO_CACHE)
find_program(compiler_Clang NAMES clang++-22 clang++ NO_CACHE)
set(warnings_GNU -Wall -Wextra -Wpedantic -Werror)
set(warnings_Clang -Weverything -Werror -Wno-unknown-warning-option -Wno-c++98-compat
    -Wno-c++98-compat-pedantic -Wno-padded -Wno-switch-default -Wno-unsafe-buffer-usage)

set(one_header_sources)
foreach(header IN LISTS schema_headers)
    file(RELATIVE_PATH name "${schema_include}" "${header}")
    file(CONFIGURE OUTPUT "alone/${name}.cpp" CONTENT "#include <${name}>\n")
    list(APPEND one_header_sources "${CMAKE_CURRENT_BINARY_DIR}/alone/${name}.cpp")
endforeach()

set(cases "${CMAKE_CURRENT_SOURCE_DIR}/compile_fail/cases.cpp")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${cases}")
file(STRINGS "${cases}" case_lines REGEX "^#if FIXED")

foreach(kind GNU Clang)
    if(NOT compiler_${kind})
        message(STATUS "rocm_ck: no ${kind} compiler found, so the schema is not tested with one")
        continue()
    endif()
    set(compile "${compiler_${kind}}" -std=c++20 -fsyntax-only "-I${schema_include}")
    add_test(NAME schema.headers_alone.${kind}
        COMMAND ${compile} ${warnings_${kind}} ${one_header_sources}
                "${CMAKE_CURRENT_SOURCE_DIR}/pinned_fingerprints.cpp")
    set_tests_properties(schema.headers_alone.${kind} PROPERTIES LABELS ROCM_CK_HEADERS)

    add_test(NAME compile_fail.twins_compile.${kind} COMMAND ${compile} -DFIXED "${cases}")
    set_tests_properties(compile_fail.twins_compile.${kind} PROPERTIES LABELS ROCM_CK_COMPILE_FAIL)
    foreach(line IN LISTS case_lines)
        string(REGEX MATCH "CASE_([a-z0-9_]+) +// (.*)" unused "${line}")
        set(test compile_fail.${CMAKE_MATCH_1}.${kind})
        add_test(NAME ${test} COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${compiler_${kind}}"
            "-DINCLUDE=${schema_include}" -DCASE=${CMAKE_MATCH_1} "-DEXPECTED=${CMAKE_MATCH_2}"
            -P "${CMAKE_CURRENT_SOURCE_DIR}/compile_fail/expect_error.cmake")
        set_tests_properties(${test} PROPERTIES LABELS ROCM_CK_COMPILE_FAIL)
    endforeach()
endforeach()

set(run_tests "${CMAKE_CTEST_COMMAND}" --output-on-failure --no-tests=error)
add_custom_target(smoke-rocm-ck COMMAND ${run_tests} -L ROCM_CK_SMOKE USES_TERMINAL)
# Inside rocm_ck this reaches the whole project's tests, which add what they need to it.
if(NOT ROCM_CK_TEST_ROOT)
    set(ROCM_CK_TEST_ROOT "${PROJECT_BINARY_DIR}")
endif()
add_custom_target(check-rocm-ck COMMAND ${run_tests} --test-dir "${ROCM_CK_TEST_ROOT}" USES_TERMINAL)
add_dependencies(smoke-rocm-ck rocm_ck_schema_tests)
add_dependencies(check-rocm-ck rocm_ck_schema_tests)
