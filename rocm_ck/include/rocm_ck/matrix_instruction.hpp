// Which kind of instruction multiplies a block. Kernels and cost models both ask here.
#pragma once

#include <rocm_ck/wave_tiles.hpp>

namespace rocm_ck::detail {

enum class MatrixUnit : std::uint8_t {
    None,      ///< plain arithmetic
    Wave,      ///< MFMA, WMMA or mma, on operands that each wave reads into registers
    WaveGroup, ///< wgmma: four waves, asynchronously and straight from LDS
};

/// Only MFMA multiplies fp32 without rounding it.
constexpr bool hasMatrixInstruction(DataType type, const TargetInfo& target) {
    return target.matrix != Matrix::None &&
           (type != DataType::FP32 || target.matrix == Matrix::Mfma);
}

/// `is_whole` if no scales come between the instructions of a block. wgmma takes fp8 too, but then
/// adds with fewer bits than an FP32 accumulator promises.
constexpr MatrixUnit matrixUnitFor(DataType type, Dim3 block, Dim3 waves, bool is_whole,
                                   const TargetInfo& target) {
    if (!hasMatrixInstruction(type, target))
        return MatrixUnit::None;
    const bool suits_wgmma = target.isHopper() && is_whole &&
                             (type == DataType::FP16 || type == DataType::BF16) &&
                             waves.m % 4 == 0 && waves.k == 1 && block.n % 32 == 0;
    return suits_wgmma ? MatrixUnit::WaveGroup : MatrixUnit::Wave;
}

} // namespace rocm_ck::detail
