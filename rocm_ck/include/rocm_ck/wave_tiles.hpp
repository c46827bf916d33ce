// The matrix tiles that one wave can compute, by dtype and target.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/target_set.hpp>
#include <rocm_ck/target_table.hpp>

#include <bit>
#include <optional>

namespace rocm_ck {

struct Dim3 {
    int m, n, k;

    constexpr bool operator==(const Dim3&) const = default;
};

constexpr void describe(Verdict& verdict, const Dim3& dim) {
    verdict.append(dim.m);
    verdict.append("x");
    verdict.append(dim.n);
    verdict.append("x");
    verdict.append(dim.k);
}

namespace detail {

/// The valid k of 16x16 and of 32x32 tiles. Each k is a power of two, so a set is their sum. A tile
/// that is deeper than the instruction repeats it.
struct TileDepths {
    unsigned of_16x16 = 0;
    unsigned of_32x32 = 0;
};

constexpr TileDepths mfmaDepths(DataType type, const TargetInfo& info) {
    if (type == DataType::FP32)
        return {4 | 8 | 16, 4 | 8};
    if (dataTypeBits(type) == 16 && !isInteger(type))
        return {16 | 32, 8 | 16};
    if (type == DataType::I8)
        return {32, 16};
    if (isFnuz(type) && info.fp8 != Fp8::None)
        return {32 | 64, 16 | 32 | 64};
    if (isOcp(type) && info.fp8 == Fp8::Ocp)
        return {32 | 64 | 128, 16 | 32 | 64};
    if (type == DataType::FP4 && info.mx)
        return {128, 64};
    return {};
}

/// WMMA, and plain arithmetic in WMMA's shapes, so that one spec serves all of RDNA.
constexpr TileDepths wmmaDepths(DataType type, const TargetInfo& info) {
    const bool deep = info.matrix == Matrix::Wmma1250;
    if (type == DataType::FP32)
        return {1, 0}; // 16x16x1 is plain arithmetic
    if (dataTypeBits(type) == 16 && !isInteger(type))
        return {deep ? 32U : 16U, 0};
    if (type == DataType::I8)
        return {deep ? 64U : 16U, 0};
    if (isOcp(type) && info.fp8 == Fp8::Ocp)
        return {deep ? 64U | 128U : 16U, 0};
    if (type == DataType::FP4 && info.mx)
        return {128, 0};
    return {};
}

/// NVIDIA's tensor cores take 32 bytes along k. They would round fp32, so that is plain arithmetic.
constexpr TileDepths mmaDepths(DataType type, const TargetInfo& info) {
    if (type == DataType::FP32)
        return {1, 0};
    if (dataTypeBits(type) == 16 && !isInteger(type))
        return {16, 0};
    return {type == DataType::I8 || (isOcp(type) && info.fp8 == Fp8::Ocp) ? 32U : 0U, 0};
}

constexpr TileDepths gpuDepths(DataType type, const TargetInfo& info) {
    if (info.matrix == Matrix::Mma)
        return mmaDepths(type, info);
    return info.matrix == Matrix::Mfma ? mfmaDepths(type, info) : wmmaDepths(type, info);
}

constexpr TileDepths tileDepths(DataType type, GpuTarget target) {
    if (target != GpuTarget::cpu)
        return gpuDepths(type, targetInfo(target));
    // `cpu` runs whatever some GPU runs, and these three have every tile between them.
    TileDepths any;
    for (const GpuTarget gpu : {GpuTarget::gfx950, GpuTarget::gfx1201, GpuTarget::gfx1250}) {
        const TileDepths depths = gpuDepths(type, targetInfo(gpu));
        any = {any.of_16x16 | depths.of_16x16, any.of_32x32 | depths.of_32x32};
    }
    return any;
}

constexpr bool hasWaveTile(DataType type, Dim3 tile, GpuTarget target) {
    const auto k = static_cast<unsigned>(tile.k);
    if (tile.m != tile.n || (tile.m != 16 && tile.m != 32) || !std::has_single_bit(k))
        return false;
    const TileDepths depths = tileDepths(type, target);
    return ((tile.m == 16 ? depths.of_16x16 : depths.of_32x32) & k) != 0;
}

/// OCP bytes on FNUZ hardware would give wrong numbers, which deserves more than "no such tile".
constexpr bool checkFp8Flavour(DataType type, GpuTarget target, Rules rules) {
    const TargetInfo& info = targetInfo(target);
    if (isOcp(type) && info.matrix == Matrix::Mfma && info.fp8 != Fp8::Ocp)
        return rules.reject("FP8_OCP and BF8_OCP are not yet supported on CDNA before gfx950", type,
                            " on ", target);
    return true;
}

} // namespace detail

constexpr bool isValidWaveTile(DataType a_dtype, int m, int n, int k, GpuTarget target) {
    return detail::checkFp8Flavour(a_dtype, target, Rules{}) &&
           detail::hasWaveTile(a_dtype, {m, n, k}, target);
}

constexpr bool isValidWaveTile(DataType a_dtype, int m, int n, int k, TargetSet targets) {
    if (targets.is_empty())
        Rules{}.reject("isValidWaveTile() called on empty TargetSet");
    return targets.named().all_of(
        [&](GpuTarget target) { return isValidWaveTile(a_dtype, m, n, k, target); });
}

/// The tile of the target's usual instruction for this dtype; nothing if it cannot multiply it.
constexpr std::optional<Dim3> nativeWaveTile(DataType a_dtype, GpuTarget target) {
    const unsigned depths = detail::tileDepths(a_dtype, target).of_16x16;
    if (depths == 0)
        return std::nullopt;
    if (target == GpuTarget::gfx950 && dataTypeBits(a_dtype) == 16)
        return Dim3{16, 16, 32};
    return Dim3{16, 16, 1 << std::countr_zero(depths)};
}

} // namespace rocm_ck
