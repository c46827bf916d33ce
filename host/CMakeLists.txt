find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ROCM_CK_ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(ROCM_CK_MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(ROCM_CK_XXHASH REQUIRED libxxhash>=0.8)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(ROCM_CK_MSGPACK_INCLUDE_DIR msgpack/pack.hpp REQUIRED)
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
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    add_library(rocm_ck_${folder} STATIC ${sources})
    target_link_libraries(rocm_ck_${folder} PUBLIC rocm_ck_private ${ARGN})
endfunction()

rocm_ck_layer(base)
rocm_ck_layer(pack rocm_ck_base PkgConfig::ROCM_CK_ZSTD)
rocm_ck_layer(object rocm_ck_pack ZLIB::ZLIB PkgConfig::ROCM_CK_MD)
rocm_ck_layer(catalogue rocm_ck_object)
rocm_ck_layer(backend rocm_ck_object "${ROCM_CK_BOOST_CONTEXT}" ${CMAKE_DL_LIBS})
# These run once per question. Their cost is the page faults on their code, so smaller is faster.
foreach(layer rocm_ck_object rocm_ck_catalogue)
    target_compile_options(${layer} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()

# Links with only the symbols of an export map showing.
function(rocm_ck_export_only target map)
    set(map "${CMAKE_CURRENT_SOURCE_DIR}/${map}")
    target_link_options(${target} PRIVATE "-Wl,--version-script=${map}")
    set_target_properties(${target} PROPERTIES LINK_DEPENDS "${map}" VERSION ${PROJECT_VERSION} SOVERSION 0)
endfunction()

# Each folder of ops/ gives the library its families.cpp, and the tool its other sources.
file(GLOB family_sources CONFIGURE_DEPENDS ops/*/families.cpp)
file(GLOB check_sources CONFIGURE_DEPENDS ops/*.cpp ops/*/*.cpp)
list(FILTER check_sources EXCLUDE REGEX "families\\.cpp$")
function(rocm_ck_list_folders output source)
    file(GLOB folders CONFIGURE_DEPENDS ops/*/${source})
    list(TRANSFORM folders REPLACE "^.*/([^/]+)/[^/]+$" "ROCM_CK_OP_FOLDER(\\1)")
    list(JOIN folders "\n" folders)
    file(CONFIGURE OUTPUT generated/${output} CONTENT "${folders}\n")
endfunction()
rocm_ck_list_folders(op_folders.inc families.cpp)
rocm_ck_list_folders(tuned_folders.inc tune.cpp)
target_include_directories(rocm_ck_private INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/generated")

add_library(rocm_ck_host SHARED
    api/c_api.cpp api/catalog.cpp api/devices.cpp api/kernel.cpp api/modules.cpp
    ops/builtin_families.cpp ${family_sources})
add_library(rocm_ck::host ALIAS rocm_ck_host)
target_link_libraries(rocm_ck_host PUBLIC rocm_ck PRIVATE rocm_ck_catalogue rocm_ck_backend)
target_include_directories(rocm_ck_host PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_definitions(rocm_ck_host PRIVATE ROCM_CK_VERSION_TEXT="${PROJECT_VERSION}")
set_target_properties(rocm_ck_host PROPERTIES
    OUTPUT_NAME rocm_ck EXPORT_NAME host LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
rocm_ck_export_only(rocm_ck_host api/exports.map)

add_library(rocm_ck_split_finder STATIC compat/split_finder.cpp)
target_link_libraries(rocm_ck_split_finder PUBLIC rocm_ck_pack)

add_library(rocm_ck_compat SHARED compat/kpack_api.cpp)
target_link_libraries(rocm_ck_compat PRIVATE rocm_ck_split_finder)
set_target_properties(rocm_ck_compat PROPERTIES
    OUTPUT_NAME rocm_kpack LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib/rocm_ck/compat")
rocm_ck_export_only(rocm_ck_compat compat/exports.map)

add_library(rocm_ck_checks STATIC ${check_sources})
target_link_libraries(rocm_ck_checks PUBLIC rocm_ck_base rocm_ck_host)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rocm_ck_tool ${cli_sources})
add_executable(rocm_ck::tool ALIAS rocm_ck_tool)
target_link_libraries(rocm_ck_tool PRIVATE rocm_ck_checks rocm_ck_catalogue rocm_ck_backend
    fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
# The commands only parse and print, and their headers are slow to optimise.
target_compile_options(rocm_ck_tool PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
set_target_properties(rocm_ck_tool PROPERTIES
    OUTPUT_NAME rocm-ck EXPORT_NAME tool RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

rocm_ck_layer(split rocm_ck_object)
target_link_libraries(rocm_ck_tool PRIVATE rocm_ck_split)

add_library(rocm_ck_shim SHARED split/shim/registration.cpp split/shim/supplier.cpp)
target_link_libraries(rocm_ck_shim PRIVATE rocm_ck_split_finder rocm_ck_backend)
# HIP keeps pointers into the shim's memory, so it stays loaded.
target_link_options(rocm_ck_shim PRIVATE LINKER:-z,nodelete)
set_target_properties(rocm_ck_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
rocm_ck_export_only(rocm_ck_shim split/shim/exports.map)
