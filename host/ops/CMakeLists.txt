# Each folder gives the library its families.cpp, and may have a recipes.cpp.
file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
target_sources(rocm_ck_host PRIVATE ${sources})

# Writes a list of the current directory's folders that have this source, for C++ to include.
function(rocm_ck_list_folders output source)
    file(GLOB folders CONFIGURE_DEPENDS */${source})
    list(TRANSFORM folders REPLACE "^.*/([^/]+)/[^/]+$" "ROCM_CK_OP_FOLDER(\\1)")
    list(JOIN folders "\n" folders)
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/host/generated/${output}" CONTENT "${folders}\n")
endfunction()
rocm_ck_list_folders(op_folders.inc families.cpp)
rocm_ck_list_folders(recipe_folders.inc recipes.cpp)
target_include_directories(rocm_ck_private INTERFACE "${PROJECT_BINARY_DIR}/host/generated")
