// What a GEMM's launch takes, and what its kernels receive.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/ops/gemm/problem.hpp>
#include <rocm_ck/ops/gemm/types.hpp>

#include <bit>
#include <cstdint>

namespace rocm_ck::detail::gemm {

inline constexpr int kAlphaSlot = 0;
inline constexpr int kBetaSlot = 1;

constexpr FamilyTable table(const GemmSpec& spec) {
    using enum TensorEntry::Batch;
    using enum TensorEntry::Placement;
    FamilyTable table;
    // From one token to a large batch of them, through narrow and wide layers.
    const DimExtent m = table.size("m", {1, 16, 64, 256, 1024, 4096}, {1, 128});
    const DimExtent n = table.size("n", {256, 1024, 4096, 8192}, {128, 256});
    const DimExtent k = table.size("k", {256, 1024, 4096, 8192}, {128, 256});
    const DimExtent batch = table.batch("batch");
    // Groups share the rows of lhs and of the output, and each has weights of its own.
    const TensorEntry::Batch of_rows = spec.grouped ? Ignored : Any;
    const TensorEntry::Batch of_weights = spec.grouped ? NotZero : Any;
    const auto add = [&](std::initializer_list<DimExtent> extents) -> TensorEntry& {
        const int slot = table.num_tensors;
        const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
        TensorEntry& entry = table.input(slot, tensor.name.view(), tensor.dtype, extents);
        entry.layout = tensor.layout;
        entry.is_output = slot == 2;
        if (isPreshuffled(spec, slot))
            return entry.placed(Shuffled);
        return slot > 2 ? entry : entry.contiguous(tensor.layout == Layout::Row ? 1 : 0);
    };
    add({m, k}).batched(of_rows);
    add({k, n}).batched(of_weights);
    add({m, n.per(columnsPerOutput(spec))}).batched(of_rows).inPlace();
    for (int i = 0; i < spec.numDTensors(); ++i)
        add({m, n}).batched().inPlace();
    const TensorEntry::Placement scales = spec.preshuffle_scales ? Shuffled : Strided;
    if (spec.lhs_group_size > 0)
        add({m.per(spec.lhs_block_size), k.per(spec.lhs_group_size)})
            .batched(of_rows)
            .placed(scales);
    if (spec.grouped)
        add({batch.plus(1)}).offsetsUpTo(m);
    while (table.num_tensors < spec.num_physical_tensors) // zero points, and scales
        add({k.per(spec.group_size), n.per(spec.block_size)}).batched(of_weights).placed(scales);
    if (spec.hasEpilogueOp(EpilogueOp::Scale))
        table.scalar(kAlphaSlot, "alpha", DataType::FP32).byDefault(1);
    if (spec.hasEpilogueOp(EpilogueOp::AddScaled))
        table.scalar(kBetaSlot, "beta", DataType::FP32).byDefault(1);
    return table;
}

/// Adds the leading strides and the alignment to the problem.
inline bool refine(const GemmSpec& spec, const Args& args, GemmProblem& problem, Rules rules) {
    std::uint64_t address_bits = std::uint64_t{8} * kVectorBytes;
    int slot = 0;
    for (long_index_t* leading : {&problem.lhs_stride, &problem.rhs_stride, &problem.out_stride}) {
        const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
        const TensorArg& arg = at(args.tensors, slot);
        const std::size_t outer = tensor.layout == Layout::Row ? 0 : 1;
        *leading = arg.strides[outer];
        if (*leading == 0 && arg.lengths[outer] > 1 && arg.lengths[1 - outer] > 0 &&
            !isPreshuffled(spec, slot))
            return rules.reject("only D tensors and scales can have a stride of 0", "'",
                                tensor.name.view(), "'");
        const auto batch_bits = static_cast<std::uint64_t>(
            problem.batch > 1 ? at(args.batch_strides, slot) * dataTypeBits(tensor.dtype) : 0);
        if (batch_bits % 8 != 0)
            return rules.reject("a 4-bit tensor needs an even batch stride", "'",
                                tensor.name.view(), "'");
        if (needsAlignment(spec, slot++))
            address_bits |= reinterpret_cast<std::uintptr_t>(arg.ptr) * 8 | batch_bits;
    }
    problem.alignment = ceilDiv(long_index_t{1} << std::countr_zero(address_bits), 8);
    if (!spec.grouped)
        return true;
    // A stride that was left at 0 says nothing.
    const long_index_t step = at(args.tensors, spec.groupOffsets().args_slot).strides[0];
    return step == 0 || step == 1 || rules.reject("group offsets must have a stride of 1", step);
}

struct Parameters {
    std::array<StridedView<3>, kMaxPhysicalTensors> tensors; ///< the last stride is the batch's
    void* workspace;
    int m, n, k;
    int batch;     ///< products or groups; at least one
    int tile_rows; ///< see tileRows()
    int tile_cols;
    int workgroups; ///< along x
    float alpha, beta;
};

inline Parameters lower(const GemmSpec& spec, const Args& args, const GemmProblem& problem,
                        const LaunchPlan& plan) {
    Parameters out{.tensors = {},
                   .workspace = args.workspace_ptr,
                   .m = static_cast<int>(problem.m),
                   .n = static_cast<int>(problem.n),
                   .k = static_cast<int>(problem.k),
                   .batch = static_cast<int>(batchOf(problem)),
                   .tile_rows = static_cast<int>(tileRows(spec, problem.m, batchOf(problem))),
                   .tile_cols = static_cast<int>(tilesIn(problem.n, spec.block_tile.n)),
                   .workgroups = static_cast<int>(plan.grids[0].x),
                   .alpha = args.scalars[kAlphaSlot].f32,
                   .beta = args.scalars[kBetaSlot].f32};
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot) {
        const TensorArg& arg = at(args.tensors, slot);
        at(out.tensors, slot) = {arg.ptr,
                                 {arg.strides[0], arg.strides[1], at(args.batch_strides, slot)}};
    }
    return out;
}

} // namespace rocm_ck::detail::gemm
