# libFuzzer comes with clang, whichever compiler builds the rest.
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/host/*/*.cpp")
list(FILTER sources INCLUDE REGEX "/host/(base|pack|object)/[^/]*$|/(tuning|shape_list|spreadsheet).cpp")
list(FILTER sources EXCLUDE REGEX "/(hash|pack_inputs).cpp")
list(APPEND sources "${CMAKE_CURRENT_SOURCE_DIR}/fuzz_parsers.cpp")
list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN sources "" unity)
file(CONFIGURE OUTPUT unity.cpp CONTENT "${unity}")

add_custom_command(OUTPUT fuzz_parsers
    COMMAND "${ROCM_CK_CLANG}" -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined
            -fno-sanitize-recover=all -Wno-deprecated-declarations
            -DMSGPACK_NO_BOOST -MD -MF fuzz_parsers.d "-I${PROJECT_SOURCE_DIR}/host"
            "-I${PROJECT_SOURCE_DIR}/host/include" "-I${PROJECT_SOURCE_DIR}/rocm_ck/include"
            "-I${ROCM_CK_TESTS_DIR}" unity.cpp -lzstd -lz -lmd -llz4 -lcsv -o fuzz_parsers
    DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/unity.cpp" DEPFILE fuzz_parsers.d VERBATIM)
add_custom_target(fuzzers ALL DEPENDS fuzz_parsers)
rocm_ck_shell_test(fuzz.parsers run.sh)
