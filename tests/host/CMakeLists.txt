set(support "${PROJECT_BINARY_DIR}/tests/support")

function(host_test target)
    add_executable(${target} ${ARGN})
    target_include_directories(${target} PRIVATE ..)
    target_link_libraries(${target} PRIVATE rocm_ck_private GTest::gtest_main GTest::gmock)
    target_compile_options(${target} PRIVATE -O0)
    target_compile_definitions(${target} PRIVATE
        SUPPORT_DIR="${support}" FIXTURES_DIR="${ROCM_CK_TESTS_DIR}/fixtures")
    add_dependencies(${target} hip_stub_new hip_stub_old plain_kernels plain_v6_kernels schema_kernels)
endfunction()

find_package(PkgConfig REQUIRED)
pkg_check_modules(ROCM_CK_ZSTD REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(ROCM_CK_MD REQUIRED IMPORTED_TARGET libmd)
find_package(ZLIB REQUIRED)

host_test(host_tests pack_test.cpp compat_test.cpp parsers_test.cpp)
target_link_libraries(host_tests PRIVATE rocm_ck_catalogue rocm_ck_compat rocm_ck_checks)
add_test(NAME host.unit COMMAND host_tests --gtest_brief=1)

host_test(loader_tests loader_test.cpp)
target_link_libraries(loader_tests PRIVATE rocm_ck_host rocm_ck_catalogue)
rocm_ck_shell_test(host.loader ../support/each_alone.sh $<TARGET_FILE:loader_tests>)

# The same tests, with the library's sources compiled into them under each sanitizer.
file(GLOB library_sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/host/*/*.cpp")
list(FILTER library_sources INCLUDE REGEX "/host/(base|pack|object|catalogue|backend|api)/[^/]*$|builtin_families")
foreach(sanitizer address thread)
    set(target loader_tests_${sanitizer})
    host_test(${target} loader_test.cpp ${library_sources})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 EXPORT_COMPILE_COMMANDS OFF)
    target_compile_options(${target} PRIVATE -fsanitize=${sanitizer} -g1 -Wno-subobject-linkage)
    target_link_options(${target} PRIVATE -fsanitize=${sanitizer})
    target_compile_definitions(${target} PRIVATE ROCM_CK_VERSION_TEXT="${PROJECT_VERSION}")
    target_link_libraries(${target} PRIVATE PkgConfig::ROCM_CK_ZSTD PkgConfig::ROCM_CK_MD ZLIB::ZLIB "${ROCM_CK_BOOST_CONTEXT}")
    rocm_ck_shell_test(host.loader_${sanitizer}_sanitizer ../support/each_alone.sh $<TARGET_FILE:${target}>)
endforeach()
set_source_files_properties(loader_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
