rocm_ck_shell_test(isa.steady_loops steady_loops.sh)
rocm_ck_shell_test(isa.bank_conflicts bank_conflicts.sh)
