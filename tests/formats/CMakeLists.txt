function(formats_test name script)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" LABEL "")
    rocm_ck_shell_test(formats.${name} ${script} ${arg_UNPARSED_ARGUMENTS})
    set_tests_properties(formats.${name} PROPERTIES FIXTURES_REQUIRED split_objects LABELS "${arg_LABEL}")
endfunction()

foreach(name cuda_prune cuda_split unlinked nvcc windows aarch64 containers)
    formats_test(${name} ${name}_test.sh)
endforeach()
formats_test(nvcc_gpu nvcc_test.sh gpu)
formats_test(wine windows_test.sh wine LABEL wine)
formats_test(aarch64_shim aarch64_test.sh shim LABEL large)

# With the Python that has PyTorch.
add_test(NAME formats.pytorch COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/pytorch_test.py" "${PROJECT_BINARY_DIR}")
set_tests_properties(formats.pytorch PROPERTIES SKIP_RETURN_CODE 77 LABELS pytorch)
