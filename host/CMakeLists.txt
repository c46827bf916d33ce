find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
set(fmt_library fmt::fmt)
# See packaging/portable.cmake.
if(ROCM_CK_PORTABLE)
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
    set(fmt_library fmt::fmt-header-only)
endif()
pkg_check_modules(ROCM_CK_XXHASH REQUIRED libxxhash>=0.8)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(ROCM_CK_MSGPACK_INCLUDE_DIR msgpack/pack.hpp REQUIRED)
find_library(ROCM_CK_CSV csv REQUIRED)
# Static if there is one, so that librocm_ck is not tied to one release of Boost.
find_library(ROCM_CK_BOOST_CONTEXT NAMES libboost_context.a boost_context REQUIRED)

add_library(rocm_ck_private INTERFACE)
target_include_directories(rocm_ck_private INTERFACE . include compat/include)
target_include_directories(rocm_ck_private SYSTEM INTERFACE
    ${ROCM_CK_XXHASH_INCLUDE_DIRS} "${ROCM_CK_MSGPACK_INCLUDE_DIR}")
target_compile_definitions(rocm_ck_private INTERFACE MSGPACK_NO_BOOST)
target_compile_options(rocm_ck_private INTERFACE
    -Wall -Wextra $<$<BOOL:${ROCM_CK_WERROR}>:-Werror> -ffunction-sections -fdata-sections
    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=." "-ffile-prefix-map=${PROJECT_BINARY_DIR}=.")
target_link_options(rocm_ck_private INTERFACE LINKER:--gc-sections,--as-needed,-z,now,-z,relro)
target_link_libraries(rocm_ck_private INTERFACE rocm_ck Threads::Threads)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# One library per folder. Each may use only those that it names.
function(rocm_ck_layer folder)
    file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/host/${folder}/*.cpp")
    add_library(rocm_ck_${folder} STATIC ${sources})
    target_link_libraries(rocm_ck_${folder} PUBLIC rocm_ck_private ${ARGN})
endfunction()

rocm_ck_layer(base)
add_subdirectory(pack)
add_subdirectory(object)
rocm_ck_layer(catalogue rocm_ck_object)
rocm_ck_layer(backend rocm_ck_object "${ROCM_CK_BOOST_CONTEXT}" ${CMAKE_DL_LIBS})
# These run once per question. Their cost is the page faults on their code, so smaller is faster.
foreach(layer rocm_ck_object rocm_ck_catalogue)
    target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

# Links with only the symbols of an export map showing. The library stays loaded after dlclose():
# GPU runtimes keep pointers into its memory, and what it knows of them could not be freed safely.
function(rocm_ck_export_only target map)
    set(map "${CMAKE_CURRENT_SOURCE_DIR}/${map}")
    target_link_options(${target} PRIVATE "-Wl,--version-script=${map}" LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${map}" VERSION ${PROJECT_VERSION} SOVERSION 0)
endfunction()

file(GLOB api_sources CONFIGURE_DEPENDS api/*.cpp)
add_library(rocm_ck_host SHARED ${api_sources})
add_library(rocm_ck::host ALIAS rocm_ck_host)
target_link_libraries(rocm_ck_host PUBLIC rocm_ck PRIVATE rocm_ck_catalogue rocm_ck_backend)
target_include_directories(rocm_ck_host PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_definitions(rocm_ck_host PRIVATE ROCM_CK_VERSION_TEXT="${PROJECT_VERSION}")
set_target_properties(rocm_ck_host PROPERTIES
    OUTPUT_NAME rocm_ck EXPORT_NAME host LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
rocm_ck_export_only(rocm_ck_host api/exports.map)

add_subdirectory(ops)
add_subdirectory(check)
target_link_libraries(rocm_ck_checks PRIVATE "${ROCM_CK_CSV}")

add_library(rocm_ck_split_finder STATIC compat/split_finder.cpp)
target_link_libraries(rocm_ck_split_finder PUBLIC rocm_ck_pack)

add_library(rocm_ck_compat SHARED compat/kpack_api.cpp)
target_link_libraries(rocm_ck_compat PRIVATE rocm_ck_split_finder)
set_target_properties(rocm_ck_compat PROPERTIES
    OUTPUT_NAME rocm_kpack EXPORT_NAME rocm_kpack LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/rocm_ck/compat")
rocm_ck_export_only(rocm_ck_compat compat/exports.map)

add_library(rocm_ck_packing STATIC cli/output.cpp cli/pack_command.cpp)
target_link_libraries(rocm_ck_packing PUBLIC rocm_ck_catalogue rocm_ck_host
    ${fmt_library} CLI11::CLI11 nlohmann_json::nlohmann_json)
# The commands only parse and print, and their headers are slow to optimise.
target_compile_options(rocm_ck_packing PUBLIC $<$<NOT:$<CONFIG:Debug>>:-O1>)
add_executable(rocm_ck_packer cli/packer/main.cpp)
target_link_libraries(rocm_ck_packer PRIVATE rocm_ck_packing)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
list(FILTER cli_sources EXCLUDE REGEX "/(output|pack_command)\\.cpp$")
add_executable(rocm_ck_tool ${cli_sources})
add_executable(rocm_ck::tool ALIAS rocm_ck_tool)
target_link_libraries(rocm_ck_tool PRIVATE rocm_ck_packing rocm_ck_checks rocm_ck_backend)
set_target_properties(rocm_ck_tool PROPERTIES
    OUTPUT_NAME rocm-ck EXPORT_NAME tool RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_subdirectory(split)
target_link_libraries(rocm_ck_tool PRIVATE rocm_ck_split)
