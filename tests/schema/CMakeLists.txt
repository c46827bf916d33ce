# The schema's own tests are in rocm_ck/tests, so that the folder stands alone.
rocm_ck_shell_test(schema.doc_snippets doc_snippets.sh)
rocm_ck_shell_test(schema.in_other_projects in_other_projects.sh)
