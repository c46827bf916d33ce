# Fedora's conventions.

# rpmbuild would expand a macro in any text, and %(...) runs a command.
function(spec_text out text)
    string(REPLACE "%" "%%" text "${text}")
    # Only a no-break space keeps a line from being read as a comment or a directive.
    string(ASCII 194 160 space)
    string(REGEX REPLACE "\n([ \t]*[#%])" "\n${space}\\1" text "\n${text}")
    string(SUBSTRING "${text}" 1 -1 text)
    set(${out} "${text}" PARENT_SCOPE)
endfunction()

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELEASE ${ROCM_CK_RELEASE})
set(CPACK_RPM_PACKAGE_RELOCATABLE ON)
set(CPACK_RPM_PACKAGE_GROUP Unspecified)
set(CPACK_RPM_COMPRESSION_TYPE xz)
spec_text(CPACK_RPM_PACKAGE_LICENSE "${ROCM_CK_LICENSE_NAME}")
spec_text(CPACK_RPM_PACKAGE_URL "${CPACK_PACKAGE_HOMEPAGE_URL}")
if(NOT CPACK_RPM_PACKAGE_URL)
    unset(CPACK_RPM_PACKAGE_URL)
endif()
spec_text(packager "${CPACK_PACKAGE_CONTACT}")
string(REGEX REPLACE " *<.*" "" CPACK_RPM_PACKAGE_VENDOR "${packager}")

# These belong to the system.
foreach(directory share/licenses share/man share/man/man1 ${ROCM_CK_LIBDIR} ${ROCM_CK_LIBDIR}/pkgconfig)
    list(APPEND CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION "${CPACK_PACKAGING_INSTALL_PREFIX}/${directory}")
endforeach()

# The staged files are final, and the header must not depend on where or when it was built.
set(CPACK_RPM_SPEC_INSTALL_POST /bin/true)
set(CPACK_RPM_SPEC_MORE_DEFINE "Packager: ${packager}
%define debug_package %{nil}
%define _build_id_links none
%define _buildhost reproducible
%define use_source_date_epoch_as_buildtime 1
%define clamp_mtime_to_source_date_epoch 1")

function(finish_package component root)
    string(TOUPPER "CPACK_RPM_${component}" key)
    set(name ${${component}_RPM})
    set(license "${CPACK_PACKAGING_INSTALL_PREFIX}/share/licenses/${name}/LICENSE")
    file(READ "${ROCM_CK_LICENSE_FILE}" text)
    file(WRITE "${root}${license}" "${text}")
    set(${key}_USER_FILELIST "%license ${license}" PARENT_SCOPE)

    set(changelog "${CPACK_TOPLEVEL_DIRECTORY}/changelog")
    string(TIMESTAMP date "%a %b %d %Y" UTC)
    file(WRITE "${changelog}" "* ${date} ${packager} - ${full_version}\n- Package version ${CPACK_PACKAGE_VERSION}\n")
    set(CPACK_RPM_CHANGELOG_FILE "${changelog}" PARENT_SCOPE)

    # rpmbuild reads dependencies only from libraries that are executable.
    find_binaries("${root}")
    if(libraries)
        execute_process(COMMAND chmod +x ${libraries} COMMAND_ERROR_IS_FATAL ANY)
    endif()
    # A library off the search path must not stand in for the system's, as librocm_kpack would for AMD's.
    if(private_sonames)
        list(TRANSFORM private_sonames REPLACE "([.+])" "[\\1]")
        list(JOIN private_sonames "|" pattern)
        foreach(side provides requires)
            string(APPEND CPACK_RPM_SPEC_MORE_DEFINE
                "\n%global __${side}_exclude %{?__${side}_exclude:%{__${side}_exclude}|}^(${pattern})[(]")
        endforeach()
        set(CPACK_RPM_SPEC_MORE_DEFINE "${CPACK_RPM_SPEC_MORE_DEFINE}" PARENT_SCOPE)
    endif()

    needs_of(REQUIRES ${component})
    provides_of(PROVIDES ${component})
    foreach(field REQUIRES PROVIDES)
        if(${field})
            list(JOIN ${field} ", " text)
            set(${key}_PACKAGE_${field} "${text}" PARENT_SCOPE)
        endif()
    endforeach()
    foreach(field SUMMARY DESCRIPTION)
        spec_text(text "${${component}_${field}}")
        # The empty macro keeps cpack from taking a text such as "No" for none.
        set(${key}_PACKAGE_${field} "%{nil}${text}" PARENT_SCOPE)
    endforeach()
    if(${component}_KIND STREQUAL "meta")
        set(${key}_PACKAGE_ARCHITECTURE noarch PARENT_SCOPE)
    endif()
    set(${key}_PACKAGE_NAME ${name} PARENT_SCOPE)
endfunction()
