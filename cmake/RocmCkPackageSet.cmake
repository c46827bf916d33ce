# Describes a set of packages, in no particular format, in a configuration file for cpack.
# The scripts in cpack/ turn that into each format's terms when cpack runs.

# Called once by whoever includes this file: the librocm_ck that packages are built against.
function(_rocm_ck_use_runtime version directory)
    set_property(GLOBAL PROPERTY ROCM_CK_RUNTIME_VERSION "${version}")
    set_property(GLOBAL PROPERTY ROCM_CK_RUNTIME_DIRECTORY "${directory}")
endfunction()

# As one argument in CMake's language, with nothing in it expanded.
function(_rocm_ck_quote out text)
    string(REGEX REPLACE "([\\\"$@])" "\\\\\\1" text "${text}")
    set(${out} "\"${text}\"" PARENT_SCOPE)
endfunction()

function(_rocm_ck_record variable value)
    _rocm_ck_quote(value "${value}")
    set_property(GLOBAL APPEND_STRING PROPERTY ROCM_CK_PACKAGE_SET "set(${variable} ${value})\n")
endfunction()

# Makes an install component a package. KIND is host, tool, development, device or meta.
# NEEDS names components. DEB and RPM give the package's name where it is not the component's.
function(_rocm_ck_declare_package component)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "KIND;DEB;RPM;SUMMARY;DESCRIPTION" "NEEDS;PROVIDES")
    foreach(format DEB RPM)
        if(NOT the_${format})
            set(the_${format} ${component})
        endif()
    endforeach()
    foreach(key KIND DEB RPM SUMMARY DESCRIPTION NEEDS PROVIDES)
        _rocm_ck_record(${component}_${key} "${the_${key}}")
    endforeach()
    set_property(GLOBAL APPEND PROPERTY ROCM_CK_PACKAGE_COMPONENTS ${component})
endfunction()

# Sets `out` to the oldest host that device packages accept. SAME stands for their own version alone.
# Both formats sort 2.3~rc1 before 2.3, which CMake does not know.
function(_rocm_ck_check_versions out prefix VERSION OLDEST_HOST)
    set(checked VERSION OLDEST_HOST)
    if(OLDEST_HOST STREQUAL "SAME")
        set(checked VERSION)
    elseif(OLDEST_HOST STREQUAL "")
        string(REGEX MATCH "^[0-9]+(\\.[0-9]+)?(~.*)?" OLDEST_HOST "${VERSION}")
    endif()
    foreach(key IN LISTS checked)
        if(NOT "${${key}}" MATCHES "^([0-9]+(\\.[0-9]+)*)([a-zA-Z~+][0-9a-zA-Z.~+]*)?$")
            message(FATAL_ERROR "rocm_ck: ${key} of ${prefix} is '${${key}}', not numbers and dots, "
                "with perhaps an ending such as ~rc1 or +git5")
        endif()
        set(number_of_${key} "${CMAKE_MATCH_1}")
    endforeach()
    if(NOT OLDEST_HOST STREQUAL "SAME" AND (number_of_OLDEST_HOST VERSION_GREATER number_of_VERSION
            OR (VERSION MATCHES "^([0-9.]+)~" AND OLDEST_HOST STREQUAL CMAKE_MATCH_1)))
        message(FATAL_ERROR "rocm_ck: OLDEST_HOST of ${prefix} is later than its VERSION")
    endif()
    set(${out} "${OLDEST_HOST}" PARENT_SCOPE)
endfunction()

# Writes the configuration for the packages that were declared since the last call.
function(_rocm_ck_finish_packages prefix host)
    cmake_parse_arguments(PARSE_ARGV 2 the "" "VERSION;OLDEST_HOST;MAINTAINER;LICENSE_NAME;LICENSE_FILE" "")
    _rocm_ck_check_versions(the_OLDEST_HOST ${prefix} "${the_VERSION}" "${the_OLDEST_HOST}")
    cmake_path(ABSOLUTE_PATH the_LICENSE_FILE)
    install(FILES "${the_LICENSE_FILE}" DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/${prefix}"
        RENAME LICENSE COMPONENT ${host})

    get_property(components GLOBAL PROPERTY ROCM_CK_PACKAGE_COMPONENTS)
    _rocm_ck_record(CPACK_COMPONENTS_ALL "${components}")
    _rocm_ck_record(CPACK_PACKAGE_NAME ${prefix})
    _rocm_ck_record(CPACK_PACKAGE_VERSION ${the_VERSION})
    _rocm_ck_record(CPACK_PACKAGE_CONTACT "${the_MAINTAINER}")
    _rocm_ck_record(CPACK_PACKAGE_HOMEPAGE_URL "${PROJECT_HOMEPAGE_URL}")
    _rocm_ck_record(CPACK_PACKAGE_DESCRIPTION ${prefix})
    _rocm_ck_record(CPACK_PACKAGE_FILE_NAME ${prefix})
    _rocm_ck_record(CPACK_GENERATOR TGZ)
    _rocm_ck_record(CPACK_CMAKE_GENERATOR "${CMAKE_GENERATOR}")
    _rocm_ck_record(CPACK_INSTALL_CMAKE_PROJECTS "${CMAKE_BINARY_DIR};${PROJECT_NAME};ALL;/")
    _rocm_ck_record(CPACK_PROJECT_CONFIG_FILE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cpack/Options.cmake")
    _rocm_ck_record(ROCM_CK_RELEASE 1)
    _rocm_ck_record(ROCM_CK_SOURCE_DIR "${PROJECT_SOURCE_DIR}")
    _rocm_ck_record(ROCM_CK_LIBDIR "${CMAKE_INSTALL_LIBDIR}")
    _rocm_ck_record(ROCM_CK_MACHINE "${CMAKE_SYSTEM_PROCESSOR}")
    foreach(key OLDEST_HOST LICENSE_NAME LICENSE_FILE)
        _rocm_ck_record(ROCM_CK_${key} "${the_${key}}")
    endforeach()
    foreach(key ROCM_CK_RUNTIME_VERSION ROCM_CK_RUNTIME_DIRECTORY)
        get_property(value GLOBAL PROPERTY ${key})
        _rocm_ck_record(${key} "${value}")
    endforeach()

    get_property(text GLOBAL PROPERTY ROCM_CK_PACKAGE_SET)
    set_property(GLOBAL PROPERTY ROCM_CK_PACKAGE_SET "")
    set_property(GLOBAL PROPERTY ROCM_CK_PACKAGE_COMPONENTS "")
    file(WRITE "${CMAKE_BINARY_DIR}/CPackConfig-${prefix}.cmake" "${text}")
    # Plain `cpack` means the top project's first set, unless that project has set CPack up itself.
    get_property(taken GLOBAL PROPERTY ROCM_CK_HAS_DEFAULT_PACKAGE_SET)
    if(PROJECT_IS_TOP_LEVEL AND NOT taken AND NOT CPack_CMake_INCLUDED)
        file(WRITE "${CMAKE_BINARY_DIR}/CPackConfig.cmake" "${text}")
        set_property(GLOBAL PROPERTY ROCM_CK_HAS_DEFAULT_PACKAGE_SET ON)
    endif()
endfunction()
