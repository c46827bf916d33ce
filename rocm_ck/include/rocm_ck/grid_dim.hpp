// The number of workgroups in a launch.
#pragma once

namespace rocm_ck {

struct GridDim {
    unsigned x = 1;
    unsigned y = 1;
    unsigned z = 1;

    constexpr bool operator==(const GridDim&) const = default;
};

} // namespace rocm_ck
