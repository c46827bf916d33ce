// What each translation unit hands to its GPU runtime when it is loaded.
#pragma once

#include "object/bundle.hpp"

#include <cstdint>
#include <string_view>

namespace rocm_ck::host {

/// HIP and CUDA have the same layout.
struct Wrapper {
    static constexpr std::uint32_t kFat = 0x48495046;
    static constexpr std::uint32_t kSplit = 0x4B504948;

    std::uint32_t magic = kFat;
    std::uint32_t version = 1;
    std::uint64_t pointer = 0; ///< to its bundle, or once split to the marker
    std::uint64_t index = 0;   ///< once split, the number of its unit. CUDA has its own use for it
};

inline constexpr std::string_view kMarkerSection = ".rocm_kpack_ref";
/// A key of ours in the marker: the processors that the binary had code for.
inline constexpr std::string_view kProcessorsKey = "rocm_ck_processors";

} // namespace rocm_ck::host
