// The op families that every catalog knows.
#pragma once

#include <rocm_ck/family.h>

#include <span>

namespace rocm_ck::host {

std::span<const rocm_ck_family* const> builtinFamilies();

} // namespace rocm_ck::host
