#include "check/checks.hpp"

namespace rocm_ck::host {

#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    namespace folder {                                                                             \
    CheckKernel checkFor(std::string_view family);                                                 \
    }
#include "check_folders.inc"
#undef ROCM_CK_OP_FOLDER

CheckKernel checkFor(std::string_view family) {
#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    if (const CheckKernel check = folder::checkFor(family))                                        \
        return check;
#include "check_folders.inc"
    return nullptr;
}

} // namespace rocm_ck::host
