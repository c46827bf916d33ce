#include "ops/builtin_families.hpp"

#include <vector>

namespace rocm_ck::host {

#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    namespace folder {                                                                             \
    Families families();                                                                           \
    }
#include "op_folders.inc"
#undef ROCM_CK_OP_FOLDER

Families builtinFamilies() {
    // Never destroyed: a catalog may be opened while the process exits.
    static const auto* const all = [] {
        auto* list = new std::vector<const rocm_ck_family*>;
        const auto add = [&](Families more) {
            list->insert(list->end(), more.begin(), more.end());
        };
#define ROCM_CK_OP_FOLDER(folder) add(folder::families());
#include "op_folders.inc"
        return list;
    }();
    return *all;
}
#undef ROCM_CK_OP_FOLDER

#define ROCM_CK_OP_FOLDER(folder)                                                                  \
    namespace folder {                                                                             \
    Recipes recipes();                                                                             \
    }
#include "recipe_folders.inc"
#undef ROCM_CK_OP_FOLDER

std::vector<NamedRecipe> builtinRecipes() {
    std::vector<NamedRecipe> all;
    const auto add = [&](Recipes more) { all.insert(all.end(), more.begin(), more.end()); };
#define ROCM_CK_OP_FOLDER(folder) add(folder::recipes());
#include "recipe_folders.inc"
    return all;
}

} // namespace rocm_ck::host
