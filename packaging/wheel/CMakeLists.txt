# In place of the project itself, this lets scikit-build-core make a wheel of a finished build.
cmake_minimum_required(VERSION 3.25)
project(rocm_ck_wheel LANGUAGES NONE)

set(ROCM_CK_BUILD "" CACHE PATH "A build of rocm_ck whose library directory is lib")
if(NOT EXISTS "${ROCM_CK_BUILD}/python/rocm_ck/_native.abi3.so")
    message(FATAL_ERROR "'${ROCM_CK_BUILD}' has no Python extension. Building it needs Python's headers.")
endif()
foreach(component "" "--component python")
    install(CODE "execute_process(COMMAND \"${CMAKE_COMMAND}\" --install \"${ROCM_CK_BUILD}\" --strip
        --prefix \"\${CMAKE_INSTALL_PREFIX}\" ${component} OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)")
endforeach()
