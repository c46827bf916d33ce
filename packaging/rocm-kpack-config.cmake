# Gives rocm::rocm_kpack, as AMD's package of this name does.
include("${CMAKE_CURRENT_LIST_DIR}/rocm-kpack-targets.cmake")
