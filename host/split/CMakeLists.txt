# For SHA-256 with the CPU's own instructions, which a wheel's RECORD takes of every byte.
find_library(ROCM_CK_CRYPTO crypto REQUIRED)
rocm_ck_layer(split rocm_ck_object rocm_ck_split_finder "${ROCM_CK_CRYPTO}" ${CMAKE_DL_LIBS})
file(GLOB wheel_sources CONFIGURE_DEPENDS wheel/*.cpp)
target_sources(rocm_ck_split PRIVATE ${wheel_sources})
# Debian keeps this header among the C library's, which must not hide those of another toolchain.
find_path(ROCM_CK_CRYPTO_CONFIG_DIR openssl/opensslconf.h REQUIRED)
set_source_files_properties(wheel/metadata.cpp PROPERTIES COMPILE_OPTIONS "-idirafter${ROCM_CK_CRYPTO_CONFIG_DIR}")
# The time goes to zstd, zlib and the kernel, and this code is slow to optimise.
target_compile_options(rocm_ck_split PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)

target_sources(rocm_ck_split_finder PRIVATE ../compat/mapped_file.cpp)

file(GLOB shim_sources CONFIGURE_DEPENDS shim/*.cpp)
add_library(rocm_ck_shim SHARED ${shim_sources})
target_link_libraries(rocm_ck_shim PRIVATE rocm_ck_split_finder rocm_ck_backend)
# HIP keeps pointers into the shim's memory, so it stays loaded.
target_link_options(rocm_ck_shim PRIVATE LINKER:-z,nodelete)
set_target_properties(rocm_ck_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
rocm_ck_export_only(rocm_ck_shim shim/exports.map)
