# What is installed, in components that are also the packages. See docs/packaging.md.
include(install.cmake)

set(ROCM_CK_MAINTAINER "The rocm_ck contributors <rocm-ck@example.invalid>" CACHE STRING
    "The maintainer that rocm_ck's packages name")
set(about "rocm_ck lets one program serve every GPU. Its kernels arrive separately,
in one package for each GPU.")

_rocm_ck_declare_package(rocm-ck-libs KIND host DEB librocm-ck0
    SUMMARY "Loader of per-GPU kernel packs"
    DESCRIPTION "${about}\n\nThis package has the runtime library. It needs no GPU runtime to install.")
_rocm_ck_declare_package(rocm-ck KIND tool NEEDS rocm-ck-libs
    SUMMARY "Tool that packs, lists and checks GPU kernels"
    DESCRIPTION "${about}\n\nThis package has the rocm-ck command, and the manual.")
_rocm_ck_declare_package(rocm-ck-dev KIND development DEB librocm-ck-dev RPM rocm-ck-devel
    NEEDS rocm-ck-libs rocm-ck
    SUMMARY "Development files for rocm_ck"
    DESCRIPTION "${about}\n\nThis package has the headers, and the CMake and pkg-config files.")

if(TARGET rocm_ck_kernels)
    get_target_property(packs rocm_ck_kernels ROCM_CK_PACKS)
    _rocm_ck_add_device_packages(rocm-ck rocm-ck-libs "${about}" "${private_directory}" "${packs}")
endif()

if(ROCM_CK_PORTABLE)
    _rocm_ck_record(ROCM_CK_GLIBC 2.28)
endif()
# OLDEST_HOST is the first release that reads today's packs. Raise it only with the pack format.
_rocm_ck_finish_packages(rocm-ck rocm-ck-libs VERSION ${PROJECT_VERSION} OLDEST_HOST 0.1.0
    MAINTAINER "${ROCM_CK_MAINTAINER}" LICENSE_NAME MIT LICENSE_FILE "${PROJECT_SOURCE_DIR}/LICENSE")
