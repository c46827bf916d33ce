foreach(name pack bundles foreign_packs amd_samples machine doctor nvidia tune bench)
    rocm_ck_shell_test(cli.${name} ${name}.sh)
endforeach()
