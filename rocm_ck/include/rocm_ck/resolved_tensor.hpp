// A tensor after resolve() has filled in what the Signature left open.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/layout.hpp>

#include <optional>
#include <string_view>

namespace rocm_ck {

struct ResolvedQuantization {
    std::string_view scale_name;
    DataType scale_dtype;
    int group_size;
    int block_size = 1;
    bool zero_points = false;
};

struct ResolvedTensor {
    std::string_view name;
    DataType dtype;
    int rank = 2;
    Layout layout = Layout::Row;
    std::optional<ResolvedQuantization> quantize = std::nullopt;
};

} // namespace rocm_ck
