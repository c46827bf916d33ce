find_package(PkgConfig REQUIRED)
pkg_check_modules(SPLIT_TEST_LIBS REQUIRED IMPORTED_TARGET libzstd zlib libmd)

add_library(split_stand_in_hip SHARED stand_in_hip.cpp)
target_compile_features(split_stand_in_hip PRIVATE cxx_std_20)
target_link_libraries(split_stand_in_hip PRIVATE PkgConfig::SPLIT_TEST_LIBS)
target_link_options(split_stand_in_hip PRIVATE
    "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in_hip.map")
set_target_properties(split_stand_in_hip PROPERTIES
    OUTPUT_NAME amdhip64 SOVERSION 6 LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/hip")

set(fuzz_compiler "${ROCM_CK_CLANG}" --driver-mode=g++ -fsanitize=fuzzer,address,undefined)

# One translation unit per folder, so that the standard headers are parsed less often.
function(compile_for_fuzzer folder)
    list(TRANSFORM ARGN REPLACE "(.+)" "#include \"${folder}/\\1.cpp\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" text)
    file(CONFIGURE OUTPUT ${folder}.cxx CONTENT "${text}")
    add_custom_command(OUTPUT ${folder}.o
        COMMAND ${fuzz_compiler} -std=c++20 -O1 -gline-tables-only -fno-sanitize-recover=all
            -DMSGPACK_NO_BOOST "-I${PROJECT_SOURCE_DIR}/host" "-I${PROJECT_SOURCE_DIR}/host/include"
            "-I${PROJECT_SOURCE_DIR}/rocm_ck/include" "-I${ROCM_CK_TESTS_DIR}"
            -c ${folder}.cxx -MD -MF ${folder}.d -o ${folder}.o
        DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/${folder}.cxx"
        DEPFILE ${folder}.d
        VERBATIM)
endfunction()
compile_for_fuzzer(base file hash output_file target_id text)
compile_for_fuzzer(pack format)
compile_for_fuzzer(object bundle elf)
compile_for_fuzzer(split compress_bundle elf_layout elf_rewriter fat_binary header_room host_file
    link_shim prune host_elf_fuzzer)
add_custom_command(OUTPUT host_elf_fuzzer
    COMMAND ${fuzz_compiler} base.o pack.o object.o split.o -o host_elf_fuzzer ${SPLIT_TEST_LIBS_LDFLAGS}
    DEPENDS base.o pack.o object.o split.o
    VERBATIM)
add_custom_target(split_fuzzer ALL DEPENDS host_elf_fuzzer)

rocm_ck_shell_test(split.objects objects.sh)
set_tests_properties(split.objects PROPERTIES FIXTURES_SETUP split_objects)
foreach(name linkers tools shim prune tree refusals rocrand gpu fuzz)
    rocm_ck_shell_test(split.${name} ${name}_test.sh)
    set_tests_properties(split.${name} PROPERTIES FIXTURES_REQUIRED split_objects)
endforeach()
