# Passes if one case of cases.cpp fails to compile, and the diagnostic matches EXPECTED.
execute_process(
    COMMAND "${COMPILER}" -std=c++20 -fsyntax-only "-I${INCLUDE}" -DCASE_${CASE}
            "${CMAKE_CURRENT_LIST_DIR}/cases.cpp"
    RESULT_VARIABLE status ERROR_VARIABLE diagnostic)
if(status EQUAL 0)
    message(FATAL_ERROR "${CASE} compiled")
elseif(NOT diagnostic MATCHES "${EXPECTED}")
    message(FATAL_ERROR "${CASE} failed without \"${EXPECTED}\":\n${diagnostic}")
endif()
