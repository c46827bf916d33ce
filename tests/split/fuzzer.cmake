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
