// The rules that a GemmSpec must meet. makeSpec() applies them as it builds a spec; the loader
// applies them to specs that it reads from packs.
#pragma once

#include <rocm_ck/arch_properties.hpp>
#include <rocm_ck/family.hpp>
#include <rocm_ck/ops/gemm/types.hpp>
#include <rocm_ck/rules.hpp>
#include <rocm_ck/signature.hpp>

namespace rocm_ck::detail::gemm {

/// Far above what any LDS holds, and low enough that products of dimensions cannot overflow.
inline constexpr int kMaxTileDimension = 1 << 15;

constexpr bool isInt8(const GemmSpec& spec) {
    return spec.lhs().dtype == DataType::I8 || spec.rhs().dtype == DataType::I8;
}

constexpr bool hasScales(const GemmSpec& spec) {
    return spec.group_size > 0 || spec.lhs_group_size > 0;
}

/// Scales that hold for all of K wait until the sums are complete.
constexpr bool scalesSums(const GemmSpec& spec) {
    const auto waits = [](int group_size) { return group_size == 0 || group_size == kWholeDepth; };
    return hasScales(spec) && waits(spec.group_size) && waits(spec.lhs_group_size) &&
           !spec.hasZeroPoints();
}

constexpr bool scalesSteps(const GemmSpec& spec) { return hasScales(spec) && !scalesSums(spec); }

/// The columns of the product that make one of the output.
constexpr int columnsPerOutput(const GemmSpec& spec) {
    return spec.hasEpilogueOp(EpilogueOp::Swiglu) ? 2 : 1;
}

/// Whether the operands bypass LDS. Preshuffled weights are laid out for that.
constexpr bool loadsDirectly(const GemmSpec& spec) {
    return spec.pipeline == Pipeline::NoLds ||
           (spec.pipeline == Pipeline::Preshuffle && !spec.pad_k && spec.lds_stages == 0 &&
            spec.block_tile.m == spec.wave_tile.m);
}

/// It multiplies with mma, and has a workgroup for each tile.
constexpr bool isSpecializedInt4(const GemmSpec& spec) {
    return spec.pipeline == Pipeline::Specialized && spec.rhs().dtype == DataType::I4;
}

/// Whether workgroups stay for many tiles.
constexpr bool isPersistent(const GemmSpec& spec) {
    return spec.pipeline == Pipeline::Specialized && !isSpecializedInt4(spec);
}

/// Without pad_k, K is a multiple of this.
constexpr int depthUnit(const GemmSpec& spec) {
    return spec.block_tile.k / (spec.pipeline == Pipeline::NoLds ? spec.block_waves.k : 1);
}

constexpr bool hasMxScales(const GemmSpec& spec) {
    return (spec.group_size > 0 && spec.scale().dtype == DataType::E8M0) ||
           (spec.lhs_group_size > 0 && spec.lhsScale().dtype == DataType::E8M0);
}

constexpr int waveCount(const GemmSpec& spec) {
    return spec.block_waves.m * spec.block_waves.n * spec.block_waves.k;
}

/// Whether gfx950's scaled MFMA or gfx1250's scaled WMMA applies the scales. Otherwise the kernel
/// does, between products.
constexpr bool usesScaledMfma(const GemmSpec& spec, GpuTarget target) {
    return targetInfo(target).mx && target != GpuTarget::cpu &&
           spec.wave_tile == Dim3{16, 16, 128} && hasScales(spec) &&
           (spec.group_size == 0 || spec.scale().dtype == DataType::E8M0) &&
           (spec.lhs_group_size == 0 || spec.lhsScale().dtype == DataType::E8M0);
}

/// Whether lhs (slot 0) or rhs (slot 1) is contiguous along k.
constexpr bool runsAlongK(const GemmSpec& spec, int slot) {
    return at(spec.physical_tensors, slot).layout == (slot == 0 ? Layout::Row : Layout::Col);
}

/// The type that an operand has in LDS, after widening what the target cannot multiply as it is.
constexpr DataType stagedType(const GemmSpec& spec, int slot, GpuTarget target) {
    const DataType lhs = spec.lhs().dtype;
    const DataType operand = at(spec.physical_tensors, slot).dtype;
    if (isFnuz(lhs) && target == GpuTarget::gfx950)
        return DataType::BF16; // FP16 would make the smallest BF8_FNUZ values subnormal
    if (operand == DataType::FP4 && !(usesScaledMfma(spec, target) && runsAlongK(spec, slot)))
        return DataType::FP8_OCP;
    return operand == DataType::I4 ? lhs : operand;
}

inline constexpr int kMaxStages = 8;

constexpr int stageCount(const GemmSpec& spec) {
    if (spec.lds_stages > 0)
        return spec.lds_stages;
    return spec.pipeline == Pipeline::V4 ? 2 : 1;
}

constexpr long_index_t stagingBytes(const GemmSpec& spec, GpuTarget target) {
    if (spec.pipeline == Pipeline::NoLds)
        return 0;
    const Dim3& tile = spec.block_tile;
    // Its weights stay packed. Each 128 of them have up to 8 bytes for a scale and a zero point.
    if (isSpecializedInt4(spec))
        return (long_index_t{tile.k} * (32 * tile.m + 9 * tile.n) / 16 + 16) * stageCount(spec);
    const long_index_t row_bits = tile.m * dataTypeBits(stagedType(spec, 0, target)) +
                                  tile.n * dataTypeBits(stagedType(spec, 1, target));
    // A specialized kernel's epilogue and barriers cannot use the stages' room.
    const long_index_t extra =
        spec.pipeline == Pipeline::Specialized ? spec.block_waves.m * 4096 + 16 * kMaxStages : 0;
    return row_bits * tile.k / 8 * stageCount(spec) + extra;
}

/// The slot of the operand that a pair of workgroups shares, which is the larger one, or -1.
constexpr int sharedOperand(const GemmSpec& spec) {
    if (spec.tile_partitioner != TilePartitioner::Paired)
        return -1;
    return spec.block_tile.m > spec.block_tile.n ? 0 : 1;
}

constexpr bool checkInt8(const GemmSpec& spec, TargetSet targets, Rules rules) {
    if (isInt8(spec) && spec.acc_dtype != DataType::I32)
        return rules.reject("INT8 GEMM requires I32 accumulator", "acc_dtype is ", spec.acc_dtype);
    if (isInt8(spec) && targets.contains(GpuTarget::gfx90a))
        return rules.reject("INT8 GEMM requires gfx942 or later: leave gfx90a out of the targets");
    return true;
}

constexpr bool isPositive(const Dim3& dim) { return dim.m > 0 && dim.n > 0 && dim.k > 0; }

constexpr bool checkAlgorithm(const GemmSpec& spec, Rules rules) {
    if (spec.store_strategy == StoreStrategy::Direct2D && spec.numDTensors() > 0)
        return rules.reject("Direct2D epilogue does not support D tensors: use CShuffle");
    if (!isPositive(spec.block_tile))
        return rules.reject("block_tile dimensions must be positive", spec.block_tile);
    if (!isPositive(spec.block_waves))
        return rules.reject("block_waves dimensions must be positive", spec.block_waves);
    if (!isPositive(spec.wave_tile))
        return rules.reject("wave_tile dimensions must be positive", spec.wave_tile);
    if (spec.k_batch <= 0)
        return rules.reject("k_batch must be positive", spec.k_batch);
    if (spec.store_strategy == StoreStrategy::CShuffle && spec.block_waves.k != 1)
        return rules.reject("CShuffle epilogue requires block_waves.k == 1", spec.block_waves);
    if (isInt8(spec) && spec.pipeline == Pipeline::V1)
        return rules.reject("INT8 GEMM requires V3/V4/Memory pipeline");
    if (spec.pipeline == Pipeline::Preshuffle && spec.lhs().layout != Layout::Row)
        return rules.reject("Preshuffle pipeline requires A layout = Row");
    if (spec.pipeline == Pipeline::Preshuffle && spec.rhs().layout != Layout::Col)
        return rules.reject("Preshuffle pipeline requires B layout = Col");
    if (spec.pipeline_scheduler == PipelineScheduler::Interwave &&
        spec.pipeline != Pipeline::Memory)
        return rules.reject("Interwave scheduling requires Pipeline::Memory", spec.pipeline);
    if (spec.tile_partitioner == TilePartitioner::StreamK && spec.k_batch != 1)
        return rules.reject("Stream-K tile partitioning is incompatible with split-K", "k_batch ",
                            spec.k_batch);
    return true;
}

constexpr bool checkTiles(const GemmSpec& spec, TargetSet targets, Rules rules) {
    if (targets.is_empty())
        return rules.reject("makeSpec called on empty TargetSet");
    const DataType lhs = spec.lhs().dtype;
    const bool valid = targets.all_of([&](GpuTarget target) {
        return checkFp8Flavour(lhs, target, rules) &&
               (hasWaveTile(lhs, spec.wave_tile, target) ||
                rules.reject("wave_tile is not a valid instruction shape: see nativeWaveTile()",
                             spec.wave_tile, " for ", lhs, " on ", target));
    });
    if (!valid)
        return false;
    const Dim3& block = spec.block_tile;
    const Dim3& waves = spec.block_waves;
    const Dim3& tile = spec.wave_tile;
    if (block.m % (long_index_t{waves.m} * tile.m) != 0)
        return rules.reject("block_tile.m must be divisible by block_waves.m * wave_tile.m",
                            block.m, " by ", waves.m, " * ", tile.m);
    if (block.n % (long_index_t{waves.n} * tile.n) != 0)
        return rules.reject("block_tile.n must be divisible by block_waves.n * wave_tile.n",
                            block.n, " by ", waves.n, " * ", tile.n);
    if (block.k % (long_index_t{waves.k} * tile.k) != 0)
        return rules.reject("block_tile.k must be divisible by block_waves.k * wave_tile.k",
                            block.k, " by ", waves.k, " * ", tile.k);
    return true;
}

constexpr bool canMultiply(DataType lhs, DataType rhs) {
    if (rhs == DataType::I4)
        return lhs != DataType::FP4 && canMultiply(lhs, lhs);
    if (isFnuz(lhs))
        return isFnuz(rhs);
    if (isOcp(lhs))
        return isOcp(rhs) || rhs == DataType::FP4;
    return lhs == rhs && (lhs == DataType::FP32 || lhs == DataType::FP16 || lhs == DataType::BF16 ||
                          lhs == DataType::I8 || lhs == DataType::FP4);
}

constexpr bool isWideFloat(DataType type) {
    return type == DataType::FP32 || type == DataType::FP16 || type == DataType::BF16;
}

constexpr bool checkScales(DataType operand, DataType scale, int group_size, int block_size,
                           Rules rules) {
    if (group_size <= 0)
        return rules.reject("quantize.group_size must be positive", group_size);
    if (block_size <= 0)
        return rules.reject("quantize.block_size must be positive", block_size);
    if (scale != DataType::E8M0)
        return isWideFloat(scale) || isOcp(scale) || isFnuz(scale) ||
               rules.reject("scale_dtype must be FP32, FP16, BF16, an fp8 type or E8M0", scale);
    if (!isOcp(operand) && operand != DataType::FP4)
        return rules.reject("E8M0 scales require FP8_OCP, BF8_OCP or FP4 elements", operand);
    if (group_size != kMxGroupSize || block_size != 1)
        return rules.reject("E8M0 scales require group_size 32 and block_size 1", group_size,
                            " and ", block_size);
    return true;
}

constexpr bool checkOperands(const GemmSpec& spec, Rules rules) {
    const DataType lhs = spec.lhs().dtype;
    const DataType rhs = spec.rhs().dtype;
    if (!canMultiply(lhs, rhs))
        return rules.reject("operand dtypes cannot be multiplied", lhs, " by ", rhs);
    if (!isInt8(spec) && !isWideFloat(spec.acc_dtype))
        return rules.reject("a floating-point GEMM requires an FP32, FP16 or BF16 accumulator",
                            spec.acc_dtype);
    if (spec.lhs_group_size != 0 &&
        !checkScales(lhs, spec.lhsScale().dtype, spec.lhs_group_size, spec.lhs_block_size, rules))
        return false;
    if (spec.group_size != 0 &&
        !checkScales(rhs, spec.scale().dtype, spec.group_size, spec.block_size, rules))
        return false;
    if ((lhs == DataType::FP4 && spec.lhs_group_size == 0) ||
        (dataTypeBits(rhs) == 4 && spec.group_size == 0))
        return rules.reject("a 4-bit operand requires Tensor.quantize, such as mxScales()");
    if (spec.hasZeroPoints() && (dataTypeBits(lhs) != 16 || spec.preshuffle_scales ||
                                 spec.zeroPoints().dtype != spec.scale().dtype))
        return rules.reject("zero points require an FP16 or BF16 lhs, and scales of their own "
                            "dtype that are not preshuffled");
    return true;
}

/// The rules that need no Algorithm and no target.
constexpr bool checkOperation(const GemmSpec& spec, Rules rules) {
    if (!checkOperands(spec, rules))
        return false;
    if (columnsPerOutput(spec) > 1) {
        bool is_last = true;
        for (int i = 0; i + 1 < spec.num_epilogue_ops; ++i)
            is_last = is_last && at(spec.epilogue_ops, i) != EpilogueOp::Swiglu;
        if (!is_last || spec.output().layout != Layout::Row)
            return rules.reject("a gated SiluOp must come last, and requires a Row output");
    }
    if (spec.grouped && spec.lhs().dtype == DataType::FP4 && !runsAlongK(spec, 0))
        return rules.reject("a grouped FP4 lhs must be Row: a group could begin within a byte");
    for (int i = 0; i < 3 + spec.numDTensors(); ++i) {
        const PhysicalTensor& tensor = at(spec.physical_tensors, i);
        if (!isValidLayoutForRank(tensor.layout, 2))
            return rules.reject("a GEMM tensor's layout must be Row or Col", "'",
                                tensor.name.view(), "'");
        if (i >= 2 && (dataTypeBits(tensor.dtype) < 8 || tensor.dtype == DataType::E8M0))
            return rules.reject("the output and D tensors cannot be I4, FP4 or E8M0", "'",
                                tensor.name.view(), "' is ", tensor.dtype);
    }
    return true;
}

constexpr bool checkSpecializedInt4(const GemmSpec& spec, Rules rules) {
    const Dim3& tile = spec.block_tile;
    const Dim3& waves = spec.block_waves;
    if (dataTypeBits(spec.lhs().dtype) != 16 || !runsAlongK(spec, 0) || !runsAlongK(spec, 1) ||
        !scalesSteps(spec) || spec.group_size % 128 != 0 || spec.lhs_group_size != 0 ||
        spec.grouped)
        return rules.reject("for I4, the Specialized pipeline requires a Row lhs of 16 bits, a Col "
                            "rhs, scales for multiples of 128 along k, and no groups");
    return (tile.m <= 64 && tile.n % 16 == 0 && tile.n <= 256 && tile.k % 256 == 0 &&
            (tile.k == 64 * waves.k || tile.k == 128 * waves.k) && waveCount(spec) <= 16 &&
            waves.m == 1 && spec.k_batch == 1 && spec.lds_stages > 0 &&
            spec.tile_partitioner == TilePartitioner::Linear &&
            spec.store_strategy == StoreStrategy::Direct2D) ||
           rules.reject("for I4, the Specialized pipeline requires Linear tiles of up to 64 rows "
                        "and 256 columns, k in multiples of 256 with 64 or 128 for each of up to "
                        "16 waves, one wave along m, lds_stages, Direct2D, and no k_batch",
                        waves, " and ", tile);
}

constexpr bool checkSpecialized(const GemmSpec& spec, TargetSet targets, Rules rules) {
    if (spec.pipeline != Pipeline::Specialized)
        return spec.tile_partitioner != TilePartitioner::Paired ||
               rules.reject("Paired tiles require the Specialized pipeline");
    const Dim3& tile = spec.block_tile;
    const Dim3& waves = spec.block_waves;
    const int bits = dataTypeBits(spec.lhs().dtype);
    if (!targets.all_of(
            [](GpuTarget each) { return each == GpuTarget::sm_90 || each == GpuTarget::cpu; }))
        return rules.reject("the Specialized pipeline requires sm_90");
    if (isSpecializedInt4(spec))
        return checkSpecializedInt4(spec, rules);
    if (spec.grouped || spec.lds_stages == 0 ||
        (spec.tile_partitioner != TilePartitioner::SpatiallyLocal && sharedOperand(spec) < 0))
        return rules.reject("the Specialized pipeline requires lds_stages and SpatiallyLocal or "
                            "Paired tiles, and has no groups");
    if (bits != dataTypeBits(spec.rhs().dtype) || spec.output().layout != Layout::Row ||
        (bits != 16 && !(bits == 8 && runsAlongK(spec, 0) && runsAlongK(spec, 1))))
        return rules.reject("the Specialized pipeline requires a Row output, and operands of 16 "
                            "bits, or of 8 that run along k");
    if ((waves.m != 4 && waves.m != 8 && waves.m != 12) || waves.n != 1 || waves.k != 1 ||
        tile.m > 256 || tile.n > 256 || tile.k > 256 || tile.n % 32 != 0 ||
        tile.k * bits % 1024 != 0)
        return rules.reject("the Specialized pipeline requires 4, 8 or 12 waves down a tile of up "
                            "to 256, with n in multiples of 32 and k of 128 bytes",
                            waves, " and ", tile);
    const long_index_t partials = long_index_t{spec.k_batch - 1} * tile.m * tile.n * 4;
    if (spec.k_batch > (sharedOperand(spec) < 0 ? 8 : 1) ||
        partials > (tile.m + tile.n) * tile.k * bits / 8 * spec.lds_stages)
        return rules.reject("the Specialized pipeline splits K up to 8 ways, if its tiles are not "
                            "Paired and its stages can hold the partial sums",
                            spec.k_batch);
    const bool is_one_column = spec.group_size == 0 || spec.block_size % tile.n == 0;
    return !scalesSteps(spec) ||
           (bits == 8 && is_one_column && (spec.group_size | spec.lhs_group_size) % 128 == 0) ||
           rules.reject("the Specialized pipeline scales only 8-bit operands, for multiples of 128 "
                        "along k, and rhs for whole tiles");
}

constexpr bool checkLimits(const GemmSpec& spec, TargetSet targets, int wavefront_size,
                           Rules rules) {
    if (!isDeclared(spec.pipeline) || !isDeclared(spec.pipeline_scheduler) ||
        !isDeclared(spec.tile_partitioner) || !isDeclared(spec.store_strategy))
        return rules.reject("an enum of the algorithm holds a value that is not declared");
    if (!checkSpecialized(spec, targets, rules))
        return false;
    if (spec.pipeline == Pipeline::NoLds &&
        (spec.pad_k || spec.lds_stages != 0 || !runsAlongK(spec, 0) || !runsAlongK(spec, 1) ||
         depthUnit(spec) % 32 != 0))
        return rules.reject("the NoLds pipeline requires a Row lhs, a Col rhs and a multiple of "
                            "32 of k for each wave, and has neither pad_k nor lds_stages");
    if (columnsPerOutput(spec) > 1 && spec.store_strategy != StoreStrategy::CShuffle)
        return rules.reject("a gated SiluOp requires the CShuffle epilogue");
    if (spec.preshuffle_scales && !hasScales(spec))
        return rules.reject("preshuffle_scales requires an operand with Tensor.quantize");
    if (spec.grouped && !spec.pad_m)
        return rules.reject("a grouped GEMM requires pad_m: the host cannot see the groups' sizes");
    if (spec.lds_stages != 0 && (spec.lds_stages < 2 || spec.lds_stages > kMaxStages))
        return rules.reject("lds_stages must be 0, or from 2 to 8", spec.lds_stages);
    if (spec.lds_stages != 0 && (spec.pipeline == Pipeline::V1 || spec.pipeline == Pipeline::V3))
        return rules.reject("lds_stages requires the V4, Memory or Preshuffle pipeline");
    const Dim3& tile = spec.block_tile;
    if (dataTypeBits(spec.rhs().dtype) == 4 && tile.k % 2 != 0)
        return rules.reject("a 4-bit operand requires an even block_tile.k", tile.k);
    if (tile.m > kMaxTileDimension || tile.n > kMaxTileDimension || tile.k > kMaxTileDimension)
        return rules.reject("block_tile needs more LDS than any target has", tile);
    const long_index_t threads =
        long_index_t{spec.block_waves.m} * spec.block_waves.n * spec.block_waves.k * wavefront_size;
    if (threads > kMaxWorkgroupSize)
        return rules.reject("block_waves exceeds the workgroup limit of 1024 threads",
                            spec.block_waves, " waves of ", wavefront_size, " lanes");
    return targets.all_of([&](GpuTarget target) {
        const TargetInfo& info = targetInfo(target);
        if (hasMxScales(spec) && !info.mx)
            return rules.reject("E8M0 scales require a target with MX instructions", target);
        return stagingBytes(spec, target) <= info.ldsBytes() ||
               rules.reject("block_tile needs more LDS than the target has", tile, " takes ",
                            stagingBytes(spec, target), " bytes; ", target, " has ",
                            info.ldsBytes());
    });
}

/// What makeSpec() guarantees by construction, for specs that were decoded or written by hand.
constexpr bool checkStructure(const GemmSpec& spec, Rules rules) {
    bool sound = spec.num_physical_tensors >= 3 &&
                 spec.num_physical_tensors <= kMaxPhysicalTensors && spec.num_epilogue_ops >= 0 &&
                 spec.num_epilogue_ops <= kMaxEpilogueOps && spec.group_size >= 0 &&
                 spec.lhs_group_size >= 0;
    int d_tensors = 0;
    for (int i = 0; sound && i < spec.num_epilogue_ops; ++i) {
        sound = isDeclared(at(spec.epilogue_ops, i));
        d_tensors += readsDTensor(at(spec.epilogue_ops, i)) ? 1 : 0;
    }
    for (int i = 0; sound && i < spec.num_physical_tensors; ++i)
        sound = at(spec.physical_tensors, i).args_slot == i;
    return (sound && d_tensors == spec.numDTensors() && d_tensors <= kMaxDTensors) ||
           rules.reject("the spec's tensors do not match its ops");
}

constexpr bool checkFinished(const GemmSpec& spec, GpuTarget target, Rules rules) {
    const int lanes = wavefrontSize(target);
    if (!checkStructure(spec, rules) || !checkInt8(spec, target, rules) ||
        !checkAlgorithm(spec, rules) || !checkTiles(spec, target, rules) ||
        !checkOperation(spec, rules) ||
        !checkLimits(spec, target, target == GpuTarget::cpu ? 32 : lanes, rules))
        return false;
    const bool fits = spec.workgroup_size == waveCount(spec) * lanes ||
                      (target == GpuTarget::cpu && spec.workgroup_size == waveCount(spec) * 32);
    return (fits && spec.workgroup_size <= kMaxWorkgroupSize) ||
           rules.reject("the spec was made for another wavefront size", spec.workgroup_size,
                        " threads in ", waveCount(spec), " waves; ", target, " has ", lanes,
                        " lanes");
}

} // namespace rocm_ck::detail::gemm
