# cpack reads this after it has installed each component, and before it packs them.
cmake_policy(VERSION 3.25)
set(stage "${CPACK_TEMPORARY_DIRECTORY}")

# rpmbuild would require what another CPU's files need, libraries that are named by their path, and
# each script's interpreter, which in a tree is often the builder's own Python.
function(limit_rpm_dependencies)
    set(paths)
    foreach(component IN LISTS CPACK_COMPONENTS_ALL)
        find_binaries("${stage}/${component}")
        foreach(file IN LISTS foreign_binaries)
            cmake_path(RELATIVE_PATH file BASE_DIRECTORY "${stage}/${component}")
            string(REGEX REPLACE "[^A-Za-z0-9_/-]+" ".+" file "${file}")
            list(APPEND paths "${file}")
        endforeach()
    endforeach()
    set(text "\n%global __requires_exclude %{?__requires_exclude:%{__requires_exclude}|}^(/|.ORIGIN/)")
    if(paths)
        list(JOIN paths "|" pattern)
        foreach(side provides requires)
            string(APPEND text "\n%global __${side}_exclude_from /(${pattern})$")
        endforeach()
    endif()
    set(CPACK_RPM_SPEC_MORE_DEFINE "${CPACK_RPM_SPEC_MORE_DEFINE}${text}" PARENT_SCOPE)
endfunction()

function(has_hard_links out directory)
    execute_process(COMMAND find "${directory}" -type f -links +1 -printf yes -quit OUTPUT_VARIABLE found
        COMMAND_ERROR_IS_FATAL ANY)
    set(${out} "${found}" PARENT_SCOPE)
endfunction()

# cpack stores each name of a hard-linked file as a copy. This makes such an archive again, with
# the same names, from the directory that it was made of.
function(restore_hard_links archive directory)
    has_hard_links(linked "${directory}")
    if(linked)
        execute_process(COMMAND tar -tf "${archive}" OUTPUT_FILE "${archive}.names" COMMAND_ERROR_IS_FATAL ANY)
        execute_process(COMMAND tar --format=gnu --owner=0 --group=0 --numeric-owner
                "--mtime=@$ENV{SOURCE_DATE_EPOCH}" --no-recursion -T "${archive}.names" -caf "${archive}"
            WORKING_DIRECTORY "${directory}" COMMAND_ERROR_IS_FATAL ANY)
    endif()
endfunction()

if(CPACK_GENERATOR MATCHES "^(DEB|RPM)$")
    foreach(component IN LISTS CPACK_COMPONENTS_ALL)
        set(prefix "${stage}/${component}${CPACK_PACKAGING_INSTALL_PREFIX}")
        # Each format has its own place for the licence.
        file(REMOVE_RECURSE "${prefix}/share/licenses/${CPACK_PACKAGE_NAME}")
        execute_process(COMMAND rmdir "${prefix}/share/licenses" ERROR_QUIET)
        file(GLOB pages "${prefix}/share/man/man*/*.[1-9]")
        if(pages)
            execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
        endif()
    endforeach()
    foreach(component IN LISTS CPACK_COMPONENTS_ALL)
        finish_package(${component} "${stage}/${component}")
    endforeach()
    if(CPACK_GENERATOR STREQUAL "RPM" AND ROCM_CK_IS_TREE)
        limit_rpm_dependencies()
    endif()
elseif(ROCM_CK_IS_TREE)
    list(PREPEND CPACK_POST_BUILD_SCRIPTS "${CMAKE_CURRENT_LIST_DIR}/HardLinks.cmake")
endif()

# Neither the builder's umask nor the time of the build may show.
execute_process(COMMAND chmod -R u+rwX,go=rX,g-s "${stage}" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND find "${stage}" -exec touch -h -d "@$ENV{SOURCE_DATE_EPOCH}" {} + COMMAND_ERROR_IS_FATAL ANY)
