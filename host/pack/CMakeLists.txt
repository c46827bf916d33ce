pkg_check_modules(ROCM_CK_ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4)
rocm_ck_layer(pack rocm_ck_base PkgConfig::ROCM_CK_ZSTD)
