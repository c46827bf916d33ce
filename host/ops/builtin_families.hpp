// The op families that every catalog knows.
#pragma once

#include "ops/recipe.hpp"

#include <rocm_ck/family.h>

#include <span>
#include <vector>

namespace rocm_ck::host {

using Families = std::span<const rocm_ck_family* const>;

/// What `FOLDER::families()` returns, for each folder here.
Families builtinFamilies();

using Recipes = std::span<const NamedRecipe>;

/// What `FOLDER::recipes()` returns, for each folder that has a recipes.cpp.
std::vector<NamedRecipe> builtinRecipes();

} // namespace rocm_ck::host
