# Whole trees and wheels. They use the stand-in HIP of ../split.
foreach(name databases targets identity interruption lazy merge wheels bad_wheels gpu)
    rocm_ck_shell_test(sdk.${name} ${name}_test.sh)
endforeach()
foreach(name huge_wheel real)
    rocm_ck_shell_test(sdk.${name} ${name}_test.sh)
    set_tests_properties(sdk.${name} PROPERTIES LABELS large)
endforeach()
