// Reads a list of problem sizes, as people type it or a spreadsheet saves it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

/// One shape a line: in the order of `names`, or in the columns that a heading gives those names.
/// Sizes after the first `required` are 1 if left out. Repeats are dropped. Throws Malformed.
std::vector<std::vector<std::int64_t>> parseShapeList(std::string_view text,
                                                      const std::vector<std::string_view>& names,
                                                      std::size_t required);

} // namespace rocm_ck::host
