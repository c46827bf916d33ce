// Everything that is installed, for every target, whether or not this build can use it.
#pragma once

#include "catalogue/families.hpp"
#include "catalogue/pack_finder.hpp"
#include "object/code_object.hpp"

#include <optional>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct InventoryItem {
    std::string pack;
    std::string entry;
    std::string target;
    std::string kernel; ///< empty if the pack or the entry cannot be read
    std::optional<Descriptor> descriptor;
    std::string spec_json;
    std::optional<Error> obstacle;
};

/// By pack, then kernel name, then target.
std::vector<InventoryItem> takeInventory(const Survey& survey, const FamilyList& families);

} // namespace rocm_ck::host
