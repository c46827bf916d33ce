// The building blocks of the shipped GEMMs. A kernel's name gives its operation and the kind of
// problem that it is for. Its tiles depend on the target, and nearly every one takes any size.
#pragma once

#include <rocm_ck/device/gemm/kernel.hpp>
#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::presets {

using enum DataType;

constexpr Signature product(DataType lhs, DataType rhs, DataType out) {
    return {.tensors = {Tensor{"A", lhs}, Tensor{"B", rhs}, Tensor{"C", out}},
            .ops = {GemmOp{"A", "B", "C", lhs == I8 ? I32 : FP32}}};
}

constexpr Signature product(DataType dtype) { return product(dtype, dtype, dtype); }

constexpr Signature scaled(Signature signature, std::optional<Quantization> lhs, Quantization rhs) {
    signature.tensors[0].quantize = lhs;
    signature.tensors[1].quantize = std::optional(rhs);
    return signature;
}

constexpr Signature withBias(DataType dtype, Op activation = {}) {
    return {.dtype = dtype,
            .ops = {GemmOp{"A", "B", "AB"}, AddOp{"AB", "bias", "sum"}, activation}};
}

/// C = alpha A B + beta D
constexpr Signature withAlphaAndBeta(DataType dtype) {
    return {.dtype = dtype,
            .scalars = {Scalar{"alpha"}, Scalar{"beta"}},
            .ops = {GemmOp{"A", "B", "AB"}, ScaleOp{"AB", "product", "alpha"},
                    ScaleOp{"D", "addend", "beta"}, AddOp{"product", "addend", "C"}}};
}

constexpr Signature withSwiglu(DataType dtype) {
    return {.dtype = dtype, .ops = {GemmOp{"A", "B", "AB"}, SiluOp{"AB", "C", true}}};
}

constexpr Signature laidOut(Signature signature, Layout lhs, Layout rhs) {
    signature.tensors[0].name = "A";
    signature.tensors[0].layout = lhs;
    signature.tensors[1].name = "B";
    signature.tensors[1].layout = rhs;
    return signature;
}

/// An FP32 scale for each token and for each channel.
constexpr Signature rowScaled(DataType dtype, DataType out) {
    return scaled(product(dtype, dtype, out), Quantization{"A_scale", FP32, kWholeDepth},
                  {"B_scale", FP32, kWholeDepth});
}

/// A scale for each 1x128 of lhs and each 128x128 of rhs.
constexpr Signature blockScaled(DataType dtype) {
    return scaled(product(dtype, dtype, BF16), Quantization{"A_scale", FP32, 128, 1},
                  {"B_scale", FP32, 128, 128});
}

/// With a scale, and perhaps a zero point, for each 128.
constexpr Signature int4Weights(DataType dtype, bool zero_points = false) {
    return scaled(product(dtype, I4, dtype), {}, {"B_scale", dtype, 128, 1, zero_points});
}

/// The last has 16 rows and the NoLds pipeline, and takes K only in multiples of 128.
enum class Size { Skinny, Tiny, Small, Wide, Medium, Large, Direct };

/// What sets a kernel apart from the usual one of its size.
enum class Twist { None, SplitK, StreamK, Preshuffled };

/// Tiles measured on an H100. The k of each is in bytes.
constexpr GemmAlgorithm tilesForNvidia(Size size, const GemmSpec& operation) {
    const auto ring = [](Dim3 tile, Dim3 waves, int stages) {
        return GemmAlgorithm{.block_tile = tile, .block_waves = waves, .lds_stages = stages};
    };
    // int4 passes through registers to be widened, so only a deep tile keeps enough in flight.
    if (size == Size::Skinny && operation.rhs().dtype == I4)
        return ring({16, 64, 1024}, {1, 4, 4}, 2);
    if (size == Size::Skinny)
        return operation.numDTensors() > 0 || detail::gemm::columnsPerOutput(operation) > 1
                   ? ring({16, 32, 256}, {1, 2, 1}, 6)
                   : ring({16, 32, 512}, {1, 2, 4}, 4);
    const bool has_scales = detail::gemm::scalesSteps(operation);
    if (dataTypeBits(operation.lhs().dtype) != 16 || has_scales)
        return size == Size::Large ? ring({128, 128, 128}, {2, has_scales ? 4 : 2, 1}, 3)
                                   : ring({64, 64, 128}, {2, 2, 1}, 4);
    switch (size) {
    case Size::Tiny: return ring({64, 32, 256}, {4, 1, 1}, 4);
    case Size::Small: return ring({64, 64, 128}, {4, 1, 1}, 6);
    case Size::Wide: return ring({64, 128, 128}, {4, 1, 1}, 8);
    case Size::Medium: return ring({128, 128, 128}, {8, 1, 1}, 6);
    default: return ring({128, 256, 128}, {8, 1, 1}, 4);
    }
}

/// Ampere and Ada have no wgmma, and at least 99 KiB of LDS. The k of each tile is in bytes.
constexpr GemmAlgorithm tilesForAmpere(Size size, const GemmSpec& operation) {
    if (size == Size::Skinny)
        return {.block_tile = {16, 32, 256}, .block_waves = {1, 2, 1}, .lds_stages = 4};
    if (size < Size::Medium)
        return {.block_tile = {64, size == Size::Tiny ? 32 : (size == Size::Small ? 64 : 128), 128},
                .block_waves = {2, 2, 1},
                .lds_stages = 3};
    return {.block_tile = {128, 128, 128},
            .block_waves = {2, detail::gemm::scalesSteps(operation) ? 4 : 2, 1},
            .lds_stages = 3};
}

/// Whether a step only copies its operands along k and multiplies them, which leaves the most
/// registers for sums.
constexpr bool isPlainProduct(const GemmSpec& operation, GpuTarget target) {
    const auto isCopied = [&](int slot, DataType dtype) {
        return detail::gemm::runsAlongK(operation, slot) &&
               detail::gemm::stagedType(operation, slot, target) == dtype;
    };
    return !detail::gemm::scalesSteps(operation) && isCopied(0, operation.lhs().dtype) &&
           isCopied(1, operation.rhs().dtype);
}

/// Tiles that fit the target's LDS and keep out of scratch. The k of each is in bytes.
constexpr GemmAlgorithm tilesForAmd(Size size, const GemmSpec& operation, GpuTarget target) {
    using enum TargetInfo::Matrix;
    const auto twoStages = [](Dim3 tile, Dim3 waves) {
        return GemmAlgorithm{.block_tile = tile, .block_waves = waves, .lds_stages = 2};
    };
    const TargetInfo& info = targetInfo(target);
    if (size == Size::Skinny)
        return {.block_tile = {16, 64, 256}, .block_waves = {1, 4, 1}};
    if (size == Size::Tiny)
        return twoStages({64, 32, 128}, {2, 1, 1});
    if (size == Size::Small)
        return {.block_tile = {64, 64, 64}, .block_waves = {2, 2, 1}};
    if (size == Size::Wide)
        return twoStages({64, 128, 64}, {2, 2, 1});
    // The more sums a wave has, the less it reads from LDS for each product: see docs/amd.md. The
    // products of fp32 are too slow for that to matter.
    if (operation.lhs().dtype != FP32 && isPlainProduct(operation, target)) {
        const int depth = target == GpuTarget::gfx950 ? 128 : 64;
        if (size == Size::Medium || info.matrix == Wmma11 || info.matrix == Wmma12)
            return twoStages({128, 128, depth}, {2, 2, 1});
        if (target == GpuTarget::gfx908) // 128 sums would leave no accumulation register spare
            return twoStages({256, 128, depth}, {4, 2, 1});
        if (info.matrix == Mfma)
            return twoStages({256, 256, depth}, {2, 4, 1});
    }
    // Scales double the sums, which on GCN leaves eight waves too few registers.
    if (info.family == ArchFamily::GCN && detail::gemm::scalesSteps(operation))
        return twoStages({64, 128, 64}, {1, 4, 1});
    if (operation.hasZeroPoints()) // the sums of rows take registers too
        return twoStages({64, 128, 64}, {2, 4, 1});
    return twoStages({128, 128, 64}, {2, 4, 1});
}

/// Waves divide k, 128 each.
constexpr void loadDirectly(GemmAlgorithm& how, GpuTarget target) {
    const bool is_nvidia = targetInfo(target).family == ArchFamily::NVIDIA;
    const int waves = is_nvidia ? 8 : 4;
    how.block_tile = {16, is_nvidia ? 16 : 32, 128 * waves};
    how.block_waves = {1, 1, waves};
    how.pipeline = Pipeline::NoLds;
    how.tile_partitioner = TilePartitioner::Linear;
    how.pad_k = false;
    how.lds_stages = 0;
}

struct Gemm {
    using SpecType = GemmSpec;

    std::string_view name;
    Signature signature;
    Size size;
    Twist twist = Twist::None;
    TargetSet targets = TargetSet::anywhere();
    Dim3 wave_tile = {}; ///< instead of the target's usual one

    constexpr bool specFor(GpuTarget target, GemmSpec& spec, Rules rules) const {
        GemmSpec operation{};
        if (!detail::gemm::Builder(signature, operation, rules).buildOperation())
            return false;
        GemmAlgorithm how = tilesForAmd(size, operation, target);
        if (target == GpuTarget::sm_90 || (target == GpuTarget::cpu && size == Size::Medium))
            how = tilesForNvidia(size, operation);
        else if (targetInfo(target).family == ArchFamily::NVIDIA)
            how = tilesForAmpere(size, operation);
        how.wave_tile =
            wave_tile.k > 0 ? wave_tile : detail::gemm::usualWaveTile(operation, target);
        if (target == GpuTarget::gfx950 && isOcp(operation.lhs().dtype))
            how.wave_tile.k = 128; // twice the rate of the shallower instruction
        const int element_bytes = device::larger(dataTypeBits(operation.lhs().dtype) / 8, 1);
        how.block_tile.k = device::larger(how.block_tile.k / element_bytes, how.wave_tile.k);
        how.pipeline = how.lds_stages > 0 ? Pipeline::V4 : Pipeline::V3;
        how.tile_partitioner = TilePartitioner::SpatiallyLocal;
        how.pad_m = how.pad_n = how.pad_k = true;
        if (size == Size::Direct)
            loadDirectly(how, target);
        if (how.block_waves.k > 1)
            how.store_strategy = StoreStrategy::Direct2D;
        if (twist == Twist::SplitK)
            how.k_batch = 8;
        if (twist == Twist::StreamK)
            how.tile_partitioner = TilePartitioner::StreamK;
        if (twist == Twist::Preshuffled) {
            how.pipeline = Pipeline::Preshuffle;
            how.preshuffle_scales = detail::gemm::hasScales(operation);
        }
        return detail::gemm::Builder(signature, spec, rules).buildSpec(how, target);
    }
};

/// `cpu` has these only so that `rocm-ck check` can run them without the GPU.
inline constexpr TargetSet kMeasured = TargetSet::only(GpuTarget::sm_90, GpuTarget::cpu);
/// Elsewhere arithmetic sets the pace, and few kinds of tile will do.
inline constexpr TargetSet kWithMatrix = [] {
    TargetSet targets = GpuTarget::cpu;
    TargetSet::anywhere().for_each([&](GpuTarget target) {
        if (targetInfo(target).matrix != TargetInfo::Matrix::None)
            targets = targets | target;
    });
    return targets;
}();
/// Where `large` has so many rows and columns that the step from `small` would be too long.
inline constexpr TargetSet kWithMedium =
    TargetSet::only(GpuTarget::sm_90, GpuTarget::cpu, GpuTarget::gfx908, GpuTarget::gfx90a,
                    GpuTarget::gfx942, GpuTarget::gfx950);

} // namespace rocm_ck::presets

// clang-format off
#define ROCM_CK_THREE_SIZES(stem, signature)                                                       \
    {stem "_skinny", signature, Size::Skinny},                                                     \
    {stem "_small", signature, Size::Small},                                                       \
    {stem "_large", signature, Size::Large}

#define ROCM_CK_TWO_SIZES(stem, signature, lesser, Lesser)                                         \
    {stem "_" #lesser, signature, Size::Lesser},                                                   \
    {stem "_large", signature, Size::Large}

/// The sizes between those are worth their bytes only on some targets.
#define ROCM_CK_ALL_SIZES(stem, signature)                                                         \
    ROCM_CK_THREE_SIZES(stem, signature),                                                          \
    {stem "_tiny", signature, Size::Tiny, Twist::None, kWithMatrix},                               \
    {stem "_wide", signature, Size::Wide, Twist::None, kWithMatrix},                               \
    {stem "_medium", signature, Size::Medium, Twist::None, kWithMedium}
// clang-format on
