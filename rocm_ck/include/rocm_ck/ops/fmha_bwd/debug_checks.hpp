// The aborting checks behind the `_api.hpp` headers. All of them do nothing under NDEBUG.
#pragma once

#include <rocm_ck/family.hpp>
#include <rocm_ck/grid_dim.hpp>
#include <rocm_ck/validate.hpp>

#include <cstdio>
#include <cstdlib>

namespace rocm_ck::detail::fmha {

inline void require(bool holds, const char* name, const char* demand) {
    if (holds || !kDebugChecks)
        return;
    std::fprintf(stderr, "rocm_ck: %s %s\n", name, demand);
    std::abort();
}

inline void requireScalar(bool holds, const char* name, int slot, const char* complaint) {
    if (holds || !kDebugChecks)
        return;
    std::fprintf(stderr, "rocm_ck: %s (slot %d) %s\n", name, slot, complaint);
    std::abort();
}

/// Stricter than a launch, which also takes a null pointer in any optional slot.
inline void requireTensors(const Args& args, const Slots& slots, int first_exempt = -1,
                           int last_exempt = -1) {
    for (int i = 0; kDebugChecks && i < slots.num_tensors; ++i) {
        const Slot& slot = at(slots.tensors, i);
        if (slot.name.len != 0 && (i < first_exempt || i > last_exempt))
            abortIfNull(args, slot.name.data, i);
    }
}

constexpr bool isZero(float value) { return value >= 0 && value <= 0; }

/// One block for each tile of each head of each sequence.
inline GridDim tileGrid(int batch, int nhead, const char* length_name, int length,
                        const char* tile_name, int tile) {
    require(batch > 0, "batch", "must be positive");
    require(nhead > 0, "nhead", "must be positive");
    require(length >= 0, length_name, "must be non-negative");
    require(tile > 0, tile_name, "must be positive");
    return {static_cast<unsigned>(ceilDiv(length, tile)), static_cast<unsigned>(nhead),
            static_cast<unsigned>(batch)};
}

} // namespace rocm_ck::detail::fmha
