find_package(PkgConfig REQUIRED)
pkg_check_modules(SPLIT_TEST_LIBS REQUIRED IMPORTED_TARGET libzstd zlib libmd)

add_library(split_stand_in_hip SHARED stand_in_hip.cpp)
target_compile_features(split_stand_in_hip PRIVATE cxx_std_20)
target_link_libraries(split_stand_in_hip PRIVATE PkgConfig::SPLIT_TEST_LIBS)
target_link_options(split_stand_in_hip PRIVATE
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in_hip.map")
set_target_properties(split_stand_in_hip PROPERTIES
    OUTPUT_NAME amdhip64 SOVERSION 6 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/hip")

include(fuzzer.cmake)

rocm_ck_shell_test(split.objects objects.sh)
set_tests_properties(split.objects PROPERTIES FIXTURES_SETUP split_objects)
foreach(name linkers tools shim prune tree refusals rocrand gpu fuzz)
    rocm_ck_shell_test(split.${name} ${name}_test.sh)
    set_tests_properties(split.${name} PROPERTIES FIXTURES_REQUIRED split_objects)
endforeach()
