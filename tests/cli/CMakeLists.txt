foreach(name pack bundles foreign_packs amd_samples machine doctor nvidia tune)
    rocm_ck_shell_test(cli.${name} ${name}.sh)
endforeach()
