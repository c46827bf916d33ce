# The host side's install rules. Every path in an installed file is relative, so the tree can move.
include(CMakePackageConfigHelpers)

set(private_directory "${CMAKE_INSTALL_LIBDIR}/rocm_ck")
set(config_directory "${CMAKE_INSTALL_LIBDIR}/cmake/rocm_ck")

function(path_between out from to)
    file(RELATIVE_PATH path "${from}" "${to}")
    set(${out} "${path}" PARENT_SCOPE)
endfunction()

# An absolute build path would leave its length behind in the installed program.
path_between(bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(rocm_ck_tool PROPERTIES BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

install(TARGETS rocm_ck rocm_ck_host EXPORT rocm_ck
    LIBRARY COMPONENT rocm-ck-libs NAMELINK_COMPONENT rocm-ck-dev
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
if(TARGET rocm_ck_shim)
    install(TARGETS rocm_ck_shim LIBRARY COMPONENT rocm-ck-libs NAMELINK_COMPONENT rocm-ck-dev)
endif()

# This library, its headers and its CMake package have AMD's names, so they stay off the default
# search paths. The version is that of AMD's interface.
install(TARGETS rocm_ck_compat EXPORT rocm-kpack
    LIBRARY DESTINATION "${private_directory}/compat" COMPONENT rocm-ck-libs NAMELINK_COMPONENT rocm-ck-dev
    INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/rocm_ck/compat")
install(EXPORT rocm-kpack NAMESPACE rocm:: FILE rocm-kpack-targets.cmake
    DESTINATION "${private_directory}/compat" COMPONENT rocm-ck-dev)
write_basic_package_version_file(rocm-kpack-config-version.cmake VERSION 0.1.0 COMPATIBILITY SameMajorVersion)
install(FILES rocm-kpack-config.cmake "${CMAKE_CURRENT_BINARY_DIR}/rocm-kpack-config-version.cmake"
    DESTINATION "${private_directory}/compat" COMPONENT rocm-ck-dev)
install(DIRECTORY ../host/compat/include/
    DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/rocm_ck/compat" COMPONENT rocm-ck-dev)

install(TARGETS rocm_ck_tool EXPORT rocm_ck RUNTIME COMPONENT rocm-ck)
get_property(all_targets GLOBAL PROPERTY ROCM_CK_ALL_TARGETS)
list(JOIN all_targets " " all_targets)
configure_file(rocm-ck.1.in rocm-ck.1 @ONLY)
configure_file(completion.sh completions/rocm-ck @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/rocm-ck.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT rocm-ck)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/completions/rocm-ck"
    DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions" COMPONENT rocm-ck)

# Laid out as in the source, so that the links between them work.
set(manual "${CMAKE_INSTALL_DATADIR}/doc/rocm-ck")
install(FILES ../README.md DESTINATION "${manual}" COMPONENT rocm-ck)
install(DIRECTORY ../docs ../examples DESTINATION "${manual}" COMPONENT rocm-ck
    PATTERN build EXCLUDE PATTERN __pycache__ EXCLUDE)

# The licences of the libraries that are linked in ask for their notices to go along.
if(ROCM_CK_PORTABLE)
    foreach(package libzstd-dev zlib1g-dev liblz4-dev libmd-dev libxxhash-dev libcsv-dev
            libfmt-dev libcli11-dev nlohmann-json3-dev libssl-dev)
        file(REAL_PATH /usr/share/doc/${package}/copyright notice)
        string(REGEX REPLACE "-dev$" "" library ${package})
        install(FILES "${notice}" DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/rocm-ck-libs" RENAME ${library}
            COMPONENT rocm-ck-libs OPTIONAL)
    endforeach()
endif()

configure_file(rocm-ck-repository.1.in rocm-ck-repository.1 @ONLY)
install(PROGRAMS repository.sh TYPE BIN RENAME rocm-ck-repository COMPONENT rocm-ck-dev)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/rocm-ck-repository.1"
    DESTINATION "${CMAKE_INSTALL_MANDIR}/man1" COMPONENT rocm-ck-dev)
install(DIRECTORY ../rocm_ck/include/ ../host/include/ ../device/include/
    DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" COMPONENT rocm-ck-dev)

configure_package_config_file(rocm_ck-config.cmake.in rocm_ck-config.cmake
    INSTALL_DESTINATION "${config_directory}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
    NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(rocm_ck-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT rocm_ck NAMESPACE rocm_ck:: FILE rocm_ck-targets.cmake
    DESTINATION "${config_directory}" COMPONENT rocm-ck-dev)
install(DIRECTORY ../cmake/ DESTINATION "${config_directory}" COMPONENT rocm-ck-dev)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/rocm_ck-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/rocm_ck-config-version.cmake"
    DESTINATION "${config_directory}" COMPONENT rocm-ck-dev)

path_between(pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(rocm_ck.pc.in rocm_ck.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/rocm_ck.pc"
    DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig" COMPONENT rocm-ck-dev)
