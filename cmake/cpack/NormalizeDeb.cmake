# Makes each .deb's outer archive again. cpack leaves the builder's umask in it, and garbles text
# that has a square bracket, so the fields that people write are put in only here.
set(work "${CPACK_TOPLEVEL_DIRECTORY}/members")
foreach(package IN LISTS CPACK_PACKAGE_FILES)
    file(REMOVE_RECURSE "${work}")
    file(MAKE_DIRECTORY "${work}/control")
    execute_process(COMMAND ar t "${package}" OUTPUT_VARIABLE members COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "[^\n]+" members "${members}")
    list(GET members 1 control_archive)
    execute_process(COMMAND ar x "${package}" WORKING_DIRECTORY "${work}" COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND tar --no-same-owner -xpf ../${control_archive} WORKING_DIRECTORY "${work}/control"
        COMMAND_ERROR_IS_FATAL ANY)

    file(READ "${work}/control/control" control)
    string(REGEX MATCH "\nDescription: ([^\n]+)" unused "${control}")
    set(component "${CMAKE_MATCH_1}")
    string(REGEX REPLACE "\n(Description|Maintainer): [^\n]*" "" control "${control}")
    string(STRIP "${control}" control)
    description_field(description ${component})
    file(WRITE "${work}/control/control"
        "${control}\nMaintainer: ${CPACK_PACKAGE_CONTACT}\nDescription: ${description}\n")
    file(CHMOD "${work}/control/control" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    tar_as_root("${work}/${control_archive}" "${work}/control" "./%P")

    list(GET members 2 data_archive)
    restore_hard_links("${work}/${data_archive}" "${CPACK_TEMPORARY_DIRECTORY}/${component}")

    file(REMOVE "${package}")
    execute_process(COMMAND ar rcSD "${package}" ${members} WORKING_DIRECTORY "${work}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()
