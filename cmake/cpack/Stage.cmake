# cpack reads this after it has installed each component, and before it packs them.
cmake_policy(VERSION 3.25)
set(stage "${CPACK_TEMPORARY_DIRECTORY}")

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
endif()

# Neither the builder's umask nor the time of the build may show.
execute_process(COMMAND chmod -R u+rwX,go=rX,g-s "${stage}" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND find "${stage}" -exec touch -h -d "@$ENV{SOURCE_DATE_EPOCH}" {} + COMMAND_ERROR_IS_FATAL ANY)
