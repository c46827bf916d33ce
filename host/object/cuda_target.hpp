// NVIDIA's targets, and which of them the driver loads on a GPU.
#pragma once

#include "base/target_id.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kPtxPart = "ptx";
/// Begins the target of an entry that is neither a cubin, PTX nor input for link-time optimisation.
inline constexpr std::string_view kUnknownCudaKind = "kind";

/// As nvcc spells them: sm_86, sm_90a, compute_100f, lto_80.
struct CudaTarget {
    enum class Form : std::uint8_t { Cubin, Ptx, Lto };

    Form form = Form::Cubin;
    SmVersion version;

    static std::optional<CudaTarget> parse(std::string_view text);
    std::string str() const;
    /// The architecture for machine code; `ptx` for what must be compiled first.
    std::string part() const;
    bool runsOn(int gpu) const;
};

/// What the driver loads on the GPU with this number: machine code before PTX, a later version
/// before an earlier, and then the more specific. Also the best input for link-time optimisation.
std::vector<std::string> cudaTargetsUsedBy(const std::vector<std::string>& targets, int gpu);

} // namespace rocm_ck::host
