set(support "${PROJECT_BINARY_DIR}/tests/support")

function(host_test target)
    add_executable(${target} ${ARGN})
    target_include_directories(${target} PRIVATE ..)
    target_link_libraries(${target} PRIVATE rocm_ck_private GTest::gtest_main GTest::gmock)
    target_compile_options(${target} PRIVATE -O0)
    target_compile_definitions(${target} PRIVATE
        SUPPORT_DIR="${support}" FIXTURES_DIR="${ROCM_CK_TESTS_DIR}/fixtures")
    add_dependencies(${target} hip_stub_new hip_stub_old plain_kernels plain_v6_kernels schema_kernels
        single_kernels counting_kernels)
endfunction()

host_test(host_tests pack_test.cpp compat_test.cpp parsers_test.cpp shape_list_test.cpp)
target_link_libraries(host_tests PRIVATE rocm_ck_catalogue rocm_ck_compat rocm_ck_checks)
add_test(NAME host.unit COMMAND host_tests --gtest_brief=1)

set(loader_sources loader_test.cpp stress_test.cpp)
host_test(loader_tests ${loader_sources})
target_link_libraries(loader_tests PRIVATE rocm_ck_host rocm_ck_catalogue rocm_ck_backend)
rocm_ck_shell_test(host.loader ../support/each_alone.sh $<TARGET_FILE:loader_tests>)

# The same tests, with the library's sources compiled into them under each sanitizer.
set(library_sources)
foreach(part base pack object catalogue backend host)
    get_target_property(sources rocm_ck_${part} SOURCES)
    list(APPEND library_sources ${sources})
endforeach()
foreach(sanitizer address thread)
    set(library sanitized_${sanitizer})
    add_library(${library} OBJECT ${library_sources})
    set_target_properties(${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${library} PUBLIC -fsanitize=${sanitizer} -O0 -g1 -Wno-subobject-linkage)
    target_link_options(${library} PUBLIC -fsanitize=${sanitizer})
    target_compile_definitions(${library} PRIVATE ROCM_CK_VERSION_TEXT="${PROJECT_VERSION}")
    # Only for the libraries that it names: each of its own symbols is defined here first.
    target_link_libraries(${library} PUBLIC rocm_ck_backend)
    host_test(loader_tests_${sanitizer} ${loader_sources})
    host_test(lifetime_${sanitizer} lifetime.cpp)
    target_link_libraries(loader_tests_${sanitizer} PRIVATE ${library})
    target_link_libraries(lifetime_${sanitizer} PRIVATE ${library})
    set_target_properties(${library} loader_tests_${sanitizer} lifetime_${sanitizer}
        PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    rocm_ck_shell_test(host.loader_${sanitizer}_sanitizer ../support/each_alone.sh
        $<TARGET_FILE:loader_tests_${sanitizer}>)
endforeach()
# Neither sanitizer can follow a stack that changes under it, as it does between lanes.
set(fibers "${PROJECT_SOURCE_DIR}/host/backend/cpu_workgroup.cpp")
set_source_files_properties("${fibers}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "--param=asan-stack=0;--param=tsan-instrument-func-entry-exit=0;-O2")

host_test(lifetime lifetime.cpp)
target_link_libraries(lifetime PRIVATE rocm_ck_host)
add_library(lifetime_plugin MODULE lifetime.cpp)
target_link_libraries(lifetime_plugin PRIVATE rocm_ck_host)
target_compile_definitions(lifetime_plugin PRIVATE SUPPORT_DIR="${support}")
set_target_properties(lifetime_plugin PROPERTIES CXX_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
rocm_ck_shell_test(host.lifetime lifetime.sh $<TARGET_FILE:lifetime_plugin>
    $<TARGET_FILE:lifetime> $<TARGET_FILE:lifetime_address> $<TARGET_FILE:lifetime_thread>)

add_executable(gemm_tests gemm_check_test.cpp gemm_large_test.cpp)
target_link_libraries(gemm_tests PRIVATE rocm_ck_checks GTest::gtest_main GTest::gmock)
target_compile_options(gemm_tests PRIVATE -O1)
add_test(NAME host.gemm COMMAND gemm_tests --gtest_brief=1)
set_tests_properties(host.gemm PROPERTIES ENVIRONMENT "ROCM_CK_PATH=${PROJECT_BINARY_DIR}/tests/device/packs")
# GCC 12's AddressSanitizer guesses the extent of a loaded library's thread-local block from its
# address. When it guesses wrong, the search for leaks crashes.
set_property(TEST host.loader_address_sanitizer host.lifetime APPEND
    PROPERTY ENVIRONMENT ASAN_OPTIONS=intercept_tls_get_addr=0)
