// The GEMM family's vocabulary: the Algorithm that a user writes, and the checked Spec.
#pragma once

#include <rocm_ck/datatype.hpp>
#include <rocm_ck/physical_tensor.hpp>
#include <rocm_ck/wave_tiles.hpp>

#include <array>

namespace rocm_ck {

inline constexpr int kMaxEpilogueOps = 4;
inline constexpr int kMaxDTensors = 2;
inline constexpr std::string_view kZeroPointsName = "zero_points";

enum class EpilogueOp {
    Add,
    Mul,
    Relu,
    FastGelu,
    Gelu,
    Silu,
    Sigmoid,
    Scale,     ///< multiplies by the scalar "alpha"
    AddScaled, ///< adds a D tensor times the scalar "beta"; a beta of 0 ignores what it holds
    Swiglu,    ///< a gated SiluOp; it comes last
};

enum class Pipeline {
    V1,          ///< load, then multiply
    V3,          ///< loads the next tile while multiplying
    V4,          ///< double-buffered LDS
    Memory,      ///< for problems bound by bandwidth
    Preshuffle,  ///< the host has rearranged rhs
    Specialized, ///< sm_90: producer waves make bulk copies, and workgroups stay for many tiles
    NoLds,       ///< for few rows: each wave loads its operands straight into registers
};

enum class PipelineScheduler { Intrawave, Interwave };

enum class TilePartitioner {
    Direct,         ///< 2-D grid
    Linear,         ///< 1-D grid
    SpatiallyLocal, ///< 1-D grid, ordered so that neighbours share operands in cache
    StreamK,        ///< a grid sized by compute units shares out all K steps evenly
    Paired,         ///< SpatiallyLocal for clusters of two, which load a shared operand once
};

enum class StoreStrategy {
    CShuffle, ///< through LDS, for wide stores
    Direct2D, ///< straight from the accumulators
};

constexpr const char* epilogueOpName(EpilogueOp op) {
    return detail::spelling(op, {"Add", "Mul", "Relu", "FastGelu", "Gelu", "Silu", "Sigmoid",
                                 "Scale", "AddScaled", "Swiglu"});
}
constexpr const char* pipelineName(Pipeline pipeline) {
    return detail::spelling(pipeline,
                            {"V1", "V3", "V4", "Memory", "Preshuffle", "Specialized", "NoLds"});
}
constexpr const char* schedulerName(PipelineScheduler scheduler) {
    return detail::spelling(scheduler, {"Intrawave", "Interwave"});
}
constexpr const char* partitionerName(TilePartitioner partitioner) {
    return detail::spelling(partitioner,
                            {"Direct", "Linear", "SpatiallyLocal", "StreamK", "Paired"});
}
constexpr const char* storeStrategyName(StoreStrategy strategy) {
    return detail::spelling(strategy, {"CShuffle", "Direct2D"});
}

constexpr const char* enumName(EpilogueOp value) { return epilogueOpName(value); }
constexpr const char* enumName(Pipeline value) { return pipelineName(value); }
constexpr const char* enumName(PipelineScheduler value) { return schedulerName(value); }
constexpr const char* enumName(TilePartitioner value) { return partitionerName(value); }
constexpr const char* enumName(StoreStrategy value) { return storeStrategyName(value); }

constexpr bool readsDTensor(EpilogueOp op) {
    return op == EpilogueOp::Add || op == EpilogueOp::Mul || op == EpilogueOp::AddScaled;
}

struct GemmAlgorithm {
    Dim3 block_tile = {};  ///< what one workgroup multiplies in one step
    Dim3 block_waves = {}; ///< how its waves divide that
    Dim3 wave_tile = {};   ///< the matrix instruction's shape
    int k_batch = 1;       ///< split-K: how many workgroups share one output tile
    Pipeline pipeline = Pipeline::V1;
    PipelineScheduler pipeline_scheduler = PipelineScheduler::Intrawave;
    TilePartitioner tile_partitioner = TilePartitioner::Linear;
    StoreStrategy store_strategy = StoreStrategy::CShuffle;
    bool pad_m = false; ///< accept an M that block_tile.m does not divide
    bool pad_n = false;
    bool pad_k = false;
    bool preshuffle_scales = false; ///< the host has rearranged the scale tensors
    int lds_stages = 0;             ///< 2 to 8 tiles in LDS at once; 0 is two for V4, and else one
};

/// Physical tensors are: lhs, rhs, output, D tensors, lhs scales, group offsets, zero points, rhs
/// scales.
struct GemmSpec {
    int num_physical_tensors;
    std::array<PhysicalTensor, kMaxPhysicalTensors> physical_tensors;
    DataType acc_dtype;
    Dim3 block_tile;
    Dim3 block_waves;
    Dim3 wave_tile;
    int workgroup_size;
    int k_batch;
    Pipeline pipeline;
    PipelineScheduler pipeline_scheduler;
    TilePartitioner tile_partitioner;
    int num_epilogue_ops;
    std::array<EpilogueOp, kMaxEpilogueOps> epilogue_ops;
    StoreStrategy store_strategy;
    bool pad_m;
    bool pad_n;
    int group_size; ///< of rhs; 0 if it has no scales
    bool pad_k = false;
    bool preshuffle_scales = false;
    int block_size = 1; ///< rhs columns that share a scale
    int lhs_group_size = 0;
    int lhs_block_size = 1;
    bool grouped = false;
    int lds_stages = 0;

    constexpr PhysicalTensor lhs() const { return physical_tensors[0]; }
    constexpr PhysicalTensor rhs() const { return physical_tensors[1]; }
    constexpr PhysicalTensor output() const { return physical_tensors[2]; }
    constexpr PhysicalTensor d0() const { return physical_tensors[3]; }
    constexpr PhysicalTensor d1() const { return physical_tensors[4]; }
    constexpr PhysicalTensor lhsScale() const {
        return detail::at(physical_tensors, 3 + numDTensors());
    }
    constexpr PhysicalTensor groupOffsets() const {
        return detail::at(physical_tensors, 3 + numDTensors() + (lhs_group_size > 0 ? 1 : 0));
    }
    constexpr PhysicalTensor zeroPoints() const {
        return detail::at(physical_tensors, num_physical_tensors - 2);
    }
    constexpr PhysicalTensor scale() const {
        return detail::at(physical_tensors, num_physical_tensors - 1);
    }

    constexpr int numDTensors() const { return otherTensors() - (hasZeroPoints() ? 1 : 0); }

    /// They are the one tensor that nothing else accounts for.
    constexpr bool hasZeroPoints() const {
        int unclaimed = otherTensors();
        for (int i = 0; i < num_epilogue_ops && i < kMaxEpilogueOps; ++i)
            unclaimed -= readsDTensor(detail::at(epilogue_ops, i)) ? 1 : 0;
        return unclaimed == 1 && group_size > 0 && rhs().dtype == DataType::I4;
    }

    constexpr bool hasEpilogueOp(EpilogueOp op) const {
        for (int i = 0; i < num_epilogue_ops; ++i)
            if (detail::at(epilogue_ops, i) == op)
                return true;
        return false;
    }

    constexpr bool operator==(const GemmSpec&) const = default;

private:
    constexpr int otherTensors() const {
        return num_physical_tensors - 3 - (group_size > 0 ? 1 : 0) - (lhs_group_size > 0 ? 1 : 0) -
               (grouped ? 1 : 0);
    }
};

consteval PhysicalTensor tensor(const GemmSpec& spec, std::string_view name) {
    for (int i = 0; i < spec.num_physical_tensors; ++i)
        if (detail::at(spec.physical_tensors, i).name == name)
            return detail::at(spec.physical_tensors, i);
    Rules{}.reject("tensor is not a physical tensor of this spec");
    return {};
}

consteval int slot(const GemmSpec& spec, std::string_view name) {
    return tensor(spec, name).args_slot;
}
consteval DataType dtype(const GemmSpec& spec, std::string_view name) {
    return tensor(spec, name).dtype;
}
consteval Layout layout(const GemmSpec& spec, std::string_view name) {
    return tensor(spec, name).layout;
}

} // namespace rocm_ck
