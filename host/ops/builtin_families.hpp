// The op families that every catalog knows.
#pragma once

#include <rocm_ck/family.h>

#include <span>

namespace rocm_ck::host {

using Families = std::span<const rocm_ck_family* const>;

/// What `FOLDER::families()` returns, for each folder here.
Families builtinFamilies();

} // namespace rocm_ck::host
