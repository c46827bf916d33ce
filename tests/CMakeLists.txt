find_package(GTest REQUIRED)
set(ROCM_CK_TESTS_DIR "${CMAKE_CURRENT_SOURCE_DIR}")

# A bash test. support/shell.sh describes its environment. Exit status 77 means skipped.
function(rocm_ck_shell_test name script)
    add_test(NAME ${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1200
        ENVIRONMENT "SOURCE=${rocm_ck_SOURCE_DIR};BUILD=${rocm_ck_BINARY_DIR};CLANG=${ROCM_CK_CLANG}")
endfunction()

# Every folder with a CMakeLists.txt is a part of the suite.
file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part IN LISTS parts)
    cmake_path(GET part PARENT_PATH folder)
    add_subdirectory("${folder}")
endforeach()

function(check_builds_everything_in directory)
    get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
    list(FILTER targets EXCLUDE REGEX "^(check|smoke)-rocm-ck$")
    foreach(target IN LISTS targets)
        add_dependencies(check-rocm-ck ${target})
    endforeach()
    get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
    foreach(child IN LISTS children)
        check_builds_everything_in("${child}")
    endforeach()
endfunction()
check_builds_everything_in("${PROJECT_SOURCE_DIR}")
