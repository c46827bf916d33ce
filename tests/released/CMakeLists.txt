rocm_ck_shell_test(released.kernels kernels.sh)
rocm_ck_shell_test(released.examples examples.sh)
