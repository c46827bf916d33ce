// Everything that kernels can be compiled for. target_table.hpp has the facts about each.
#pragma once

#include <cstdint>

namespace rocm_ck {

/// The values are the bits of a TargetSet: append only, before `_count`.
enum class GpuTarget : std::uint8_t {
    gfx90a,
    gfx942,
    gfx950,
    gfx1100,
    gfx1101,
    gfx1102,
    gfx1150,
    gfx1151,
    gfx1200,
    gfx1201,
    gfx1250,
    gfx908,
    gfx900,
    gfx902,
    gfx904,
    gfx906,
    gfx909,
    gfx90c,
    gfx1010,
    gfx1011,
    gfx1012,
    gfx1013,
    gfx1030,
    gfx1031,
    gfx1032,
    gfx1033,
    gfx1034,
    gfx1035,
    gfx1036,
    gfx1103,
    gfx1152,
    gfx1153,
    gfx9_generic,
    gfx9_4_generic,
    gfx10_1_generic,
    gfx10_3_generic,
    gfx11_generic,
    gfx12_generic,
    cpu,
    sm_90,
    gfx11_7_generic,
    gfx12_5_generic,
    gfx13_generic,
    sm_80,
    sm_86,
    sm_87,
    sm_89,
    _count,
};

} // namespace rocm_ck
