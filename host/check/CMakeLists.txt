# A folder's check.cpp replaces the check that its families' tables give.
rocm_ck_list_folders(check_folders.inc check.cpp)
file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
add_library(rocm_ck_checks STATIC ${sources})
target_link_libraries(rocm_ck_checks PUBLIC rocm_ck_base rocm_ck_host)
