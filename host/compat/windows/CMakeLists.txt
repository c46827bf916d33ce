# rocm_kpack.dll, the drop-in reader for Windows. It is a project of its own, since nothing else
# here runs there. docs/file-formats.md has the commands.
cmake_minimum_required(VERSION 3.25)
project(rocm_kpack LANGUAGES CXX)
if(NOT MINGW)
    message(FATAL_ERROR "Build this with MinGW-w64, for example with --toolchain mingw.cmake")
endif()

cmake_path(SET host NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")
find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd zstd.lib REQUIRED)
# xxHash is one header, for any system. Only that file is taken from its directory.
find_file(XXHASH_HEADER xxhash.h PATHS /usr/include REQUIRED)
configure_file("${XXHASH_HEADER}" include/xxhash.h COPYONLY)

file(GLOB reading CONFIGURE_DEPENDS "${host}/pack/*.cpp")
list(FILTER reading EXCLUDE REGEX "/([a-z_]*(writer|builder|planner|encoder|parser)[a-z_]*|compress)\\.cpp$")
set(portable base/hash base/msgpack_reader base/text compat/kpack_api compat/split_finder)
list(TRANSFORM portable REPLACE "(.+)" "${host}/\\1.cpp")

add_library(rocm_kpack SHARED file.cpp process.cpp ${portable} ${reading})
set_target_properties(rocm_kpack PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
target_compile_features(rocm_kpack PRIVATE cxx_std_20)
target_compile_definitions(rocm_kpack PRIVATE ROCM_KPACK_EXPORTS NOMINMAX WIN32_LEAN_AND_MEAN)
target_compile_options(rocm_kpack PRIVATE -Wall -Wextra -include "${CMAKE_CURRENT_SOURCE_DIR}/process.hpp")
target_include_directories(rocm_kpack PRIVATE "${host}" "${host}/include" "${host}/compat/include"
    "${host}/../rocm_ck/include")
target_include_directories(rocm_kpack SYSTEM PRIVATE "${ZSTD_INCLUDE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/include")
# So that it needs no DLL of the compiler's.
target_link_options(rocm_kpack PRIVATE -static $<$<CONFIG:Release>:-s>)
target_link_libraries(rocm_kpack PRIVATE "${ZSTD_LIBRARY}")
install(TARGETS rocm_kpack)
