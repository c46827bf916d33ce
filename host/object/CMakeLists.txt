pkg_check_modules(ROCM_CK_MD REQUIRED IMPORTED_TARGET libmd)
find_package(ZLIB REQUIRED)
rocm_ck_layer(object rocm_ck_pack ZLIB::ZLIB PkgConfig::ROCM_CK_MD)
