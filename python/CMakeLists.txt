# The Python package. With PYTHONPATH=BUILD/python it runs in place. See docs/python.md.
find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND AND SKBUILD)
    message(FATAL_ERROR "The extension needs the headers of Python 3.10 or later, as in python3-dev")
elseif(NOT Python_FOUND)
    return()
endif()

set(package "${CMAKE_CURRENT_BINARY_DIR}/rocm_ck")
add_library(rocm_ck_python MODULE native/module.cpp)
target_include_directories(rocm_ck_python SYSTEM PRIVATE ${Python_INCLUDE_DIRS})
# The stable interface of 3.10, so that one file serves every later Python.
target_compile_definitions(rocm_ck_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(rocm_ck_python PRIVATE rocm_ck_private rocm_ck::host)
# The interpreter has Python's functions.
target_link_options(rocm_ck_python PRIVATE LINKER:-z,undefs)
set_target_properties(rocm_ck_python PROPERTIES
    PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY "${package}"
    CXX_VISIBILITY_PRESET hidden BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH "$ORIGIN/lib")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/rocm_ck"
    rocm_ck/*.py rocm_ck/*.pyi rocm_ck/py.typed)
foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    file(MAKE_DIRECTORY "${package}/${folder}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/rocm_ck/${source}" "${package}/${source}" SYMBOLIC)
endforeach()

# In a wheel the package is the prefix of everything else. No other install has it.
if(NOT SKBUILD)
    set(only_if_named EXCLUDE_FROM_ALL)
endif()
install(TARGETS rocm_ck_python LIBRARY DESTINATION . COMPONENT python ${only_if_named})
install(DIRECTORY rocm_ck/ DESTINATION . COMPONENT python ${only_if_named} PATTERN __pycache__ EXCLUDE)
install(SCRIPT "${PROJECT_SOURCE_DIR}/packaging/wheel/finish.cmake" COMPONENT python ${only_if_named})
