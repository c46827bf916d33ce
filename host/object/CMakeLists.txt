pkg_check_modules(ROCM_CK_MD REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(ROCM_CK_LZ4 REQUIRED IMPORTED_TARGET liblz4)
find_package(ZLIB REQUIRED)
rocm_ck_layer(object rocm_ck_pack ZLIB::ZLIB PkgConfig::ROCM_CK_MD PkgConfig::ROCM_CK_LZ4)
