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
compile_for_fuzzer(object archive bundle code_sections compress_bundle cuda_bundles cuda_target
    hip_bundles host_elf pe)
compile_for_fuzzer(split elf_format elf_layout elf_object elf_rewriter fat_binary fat_file fat_section
    header_room host_file link_shim pe_binary pe_format prune unlinked_format host_elf_fuzzer)
# The other fuzzer covers what these libraries add.
set(libraries rocm_ck_object rocm_ck_pack rocm_ck_base)
list(TRANSFORM libraries REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE library_files)
add_custom_command(OUTPUT host_elf_fuzzer
    COMMAND ${fuzz_compiler} object.o split.o ${library_files} -o host_elf_fuzzer
        ${SPLIT_TEST_LIBS_LDFLAGS} -llz4
    DEPENDS object.o split.o ${libraries}
    VERBATIM)
add_custom_target(split_fuzzer ALL DEPENDS host_elf_fuzzer)
