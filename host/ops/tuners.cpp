#include "ops/tuners.hpp"

namespace rocm_ck::host {

#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    namespace folder {                                                                             \
    const Tuner* tunerFor(std::string_view family);                                                \
    }
#include "tuned_folders.inc"
#undef ROCM_CK_OP_FOLDER

const Tuner* tunerFor(std::string_view family) {
#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    if (const Tuner* tuner = folder::tunerFor(family))                                             \
        return tuner;
#include "tuned_folders.inc"
    return nullptr;
}

} // namespace rocm_ck::host
