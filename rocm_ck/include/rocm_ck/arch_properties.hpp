// Questions about targets: their properties, sets of them, and their wave tiles.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/gpu_target.hpp>
#include <rocm_ck/target_set.hpp>
#include <rocm_ck/target_table.hpp>
#include <rocm_ck/wave_tiles.hpp>

#include <optional>

namespace rocm_ck {

struct TargetProperties {
    int wavefront_size;
    ArchFamily arch_family;
};

constexpr TargetProperties properties(GpuTarget target) {
    return {targetInfo(target).wavefront_size, targetInfo(target).family};
}

constexpr bool isCDNA(GpuTarget target) { return targetInfo(target).family == ArchFamily::CDNA; }
constexpr bool isRDNA(GpuTarget target) { return targetInfo(target).family == ArchFamily::RDNA; }
constexpr int wavefrontSize(GpuTarget target) { return targetInfo(target).wavefront_size; }

/// FP8_FNUZ or FP8_OCP: the e4m3 type that the target multiplies without widening it.
constexpr std::optional<DataType> nativeFp8(GpuTarget target) {
    const TargetInfo::Fp8 flavour = targetInfo(target).fp8;
    if (flavour == TargetInfo::Fp8::None)
        return std::nullopt;
    return flavour == TargetInfo::Fp8::Fnuz ? DataType::FP8_FNUZ : DataType::FP8_OCP;
}

} // namespace rocm_ck
