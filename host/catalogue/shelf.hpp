// The earlier names of what pack_finder.hpp has.
#pragma once

#include "catalogue/pack_finder.hpp"

namespace rocm_ck::host {

using Shelf = PackFinder;
using ShelvedPack = FoundPack;

} // namespace rocm_ck::host
