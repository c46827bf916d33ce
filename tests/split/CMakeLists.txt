find_package(PkgConfig REQUIRED)
pkg_check_modules(SPLIT_TEST_LIBS REQUIRED IMPORTED_TARGET libzstd zlib libmd)

add_library(split_stand_in_hip SHARED stand_in_hip.cpp)
target_compile_features(split_stand_in_hip PRIVATE cxx_std_20)
target_link_libraries(split_stand_in_hip PRIVATE PkgConfig::SPLIT_TEST_LIBS)
target_link_options(split_stand_in_hip PRIVATE
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in_hip.map")
set_target_properties(split_stand_in_hip PROPERTIES
    OUTPUT_NAME amdhip64 SOVERSION 6 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/hip")

# As one translation unit, the fuzzer parses the standard headers only once.
set(fuzzed
    base/file base/msgpack_reader base/output_file base/target_id base/text object/bundle object/elf
    split/compress_bundle split/elf_layout split/elf_rewriter split/fat_binary split/header_room
    split/host_file split/link_shim split/prune)
list(TRANSFORM fuzzed REPLACE "(.+)" "#include \"\\1.cpp\"\n")
list(JOIN fuzzed "" fuzzed)
file(CONFIGURE OUTPUT fuzzed.cxx CONTENT "@fuzzed@#include \"host_elf_fuzzer.cpp\"\n")
add_custom_command(OUTPUT host_elf_fuzzer
    COMMAND "${ROCM_CK_CLANG}" --driver-mode=g++ -std=c++20 -O1 -gline-tables-only
        -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -DMSGPACK_NO_BOOST
        "-I${PROJECT_SOURCE_DIR}/host" "-I${PROJECT_SOURCE_DIR}/host/include"
        "-I${PROJECT_SOURCE_DIR}/rocm_ck/include" "-I${CMAKE_CURRENT_SOURCE_DIR}"
        fuzzed.cxx -MD -MF host_elf_fuzzer.d -o host_elf_fuzzer ${SPLIT_TEST_LIBS_LDFLAGS}
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/fuzzed.cxx"
    DEPFILE host_elf_fuzzer.d
    VERBATIM)
add_custom_target(split_fuzzer ALL DEPENDS host_elf_fuzzer)

rocm_ck_shell_test(split.objects objects.sh)
set_tests_properties(split.objects PROPERTIES FIXTURES_SETUP split_objects)
foreach(name linkers tools shim prune tree refusals rocrand gpu fuzz)
    rocm_ck_shell_test(split.${name} ${name}_test.sh)
    set_tests_properties(split.${name} PROPERTIES FIXTURES_REQUIRED split_objects)
endforeach()
