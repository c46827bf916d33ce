add_library(null_hip SHARED null_hip.cpp)
add_executable(pack_probe pack_probe.cpp)
add_executable(compact_probe compact_probe.cpp)
add_executable(loader_probe loader_probe.cpp)
add_executable(first_answer first_answer.cpp)
add_executable(empty_program first_answer.cpp)
add_executable(cuda_launch cuda_launch.cpp)
foreach(target cuda_launch null_hip pack_probe compact_probe loader_probe first_answer empty_program)
    target_link_libraries(${target} PRIVATE rocm_ck_private)
endforeach()
target_link_libraries(pack_probe PRIVATE rocm_ck_pack ${CMAKE_DL_LIBS})
target_link_libraries(compact_probe PRIVATE rocm_ck_pack)
target_link_libraries(loader_probe PRIVATE rocm_ck_host rocm_ck_object null_hip)
target_link_libraries(cuda_launch PRIVATE rocm_ck_host rocm_ck_backend)
target_link_libraries(first_answer PRIVATE rocm_ck_host)
target_compile_definitions(empty_program PRIVATE EMPTY)
target_link_libraries(empty_program PRIVATE -Wl,--no-as-needed zstd stdc++ m gcc_s)

add_custom_target(benchmarks)
add_dependencies(benchmarks cuda_launch pack_probe compact_probe loader_probe first_answer empty_program rocm_ck_tool
    rocm_ck_compat plain_kernels schema_kernels)

# Not a timing: a launch must not allocate, lock or enter the kernel at all.
rocm_ck_shell_test(bench.launch_is_quiet launch_is_quiet.sh)
