# cpack reads this once for each format, before it installs anything.
cmake_policy(VERSION 3.25)

# One date for every file and header, so that two builds of one source give the same bytes.
if("$ENV{SOURCE_DATE_EPOCH}" STREQUAL "")
    execute_process(COMMAND git log -1 --no-show-signature --format=%ct WORKING_DIRECTORY "${ROCM_CK_SOURCE_DIR}"
        OUTPUT_VARIABLE date OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT date)
        file(TIMESTAMP "${ROCM_CK_SOURCE_DIR}/CMakeLists.txt" date "%s" UTC)
    endif()
    set(ENV{SOURCE_DATE_EPOCH} ${date})
endif()

# Archives what is in `directory`, as nobody in particular. `name_format` is for find's -printf.
function(tar_as_root archive directory name_format)
    execute_process(COMMAND find . -mindepth 1 -maxdepth 1 -printf "${name_format}\\0"
        COMMAND env LC_ALL=C sort -z
        COMMAND tar --format=gnu --owner=0 --group=0 --numeric-owner --sort=name "--mtime=@$ENV{SOURCE_DATE_EPOCH}"
            --null -T - -caf "${archive}"
        WORKING_DIRECTORY "${directory}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/Stage.cmake")
set(full_version ${CPACK_PACKAGE_VERSION}-${ROCM_CK_RELEASE})

if(CPACK_GENERATOR MATCHES "^(DEB|RPM)$")
    if(NOT CPACK_PACKAGING_INSTALL_PREFIX)
        set(CPACK_PACKAGING_INSTALL_PREFIX /usr)
    endif()
    set(CPACK_COMPONENTS_GROUPING IGNORE)
    include("${CMAKE_CURRENT_LIST_DIR}/Relations.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake")
    include("${CMAKE_CURRENT_LIST_DIR}/${CPACK_GENERATOR}.cmake")
else()
    include("${CMAKE_CURRENT_LIST_DIR}/Archive.cmake")
endif()
