// Reads the problem out of a GEMM's Args, and checks that the tensors agree about it.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/ops/gemm/problem.hpp>
#include <rocm_ck/ops/gemm/types.hpp>

#include <bit>
#include <cstdint>

namespace rocm_ck::detail::gemm {

inline bool checkLengths(const GemmSpec& spec, const Args& args, int slot, long_index_t rows,
                         long_index_t cols, Rules rules) {
    const Shape& lengths = at(args.tensors, slot).lengths;
    return (lengths[0] == rows && lengths[1] == cols) ||
           rules.reject("a tensor's shape disagrees with lhs[M, K] x rhs[K, N]", "'",
                        at(spec.physical_tensors, slot).name.view(), "' is ", lengths[0], "x",
                        lengths[1], ", not ", rows, "x", cols);
}

/// Checks the contiguous dimension's stride, and yields the other one.
inline bool readStride(const GemmSpec& spec, const Args& args, int slot, long_index_t& leading,
                       Rules rules) {
    const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
    const TensorArg& arg = at(args.tensors, slot);
    const std::size_t inner = tensor.layout == Layout::Row ? 1 : 0;
    leading = arg.strides[1 - inner];
    if (isPreshuffled(spec, slot))
        return true;
    if (arg.strides[inner] != 1 && arg.lengths[inner] > 1)
        return rules.reject("a tensor's strides disagree with its layout", "'", tensor.name.view(),
                            "' is ", tensor.layout, " with strides ", arg.strides[0], ", ",
                            arg.strides[1]);
    if (leading == 0 && arg.lengths[1 - inner] > 1 && arg.lengths[inner] > 0)
        return rules.reject("only D tensors and scales can have a stride of 0", "'",
                            tensor.name.view(), "'");
    return true;
}

inline bool checkExtraTensors(const GemmSpec& spec, const Args& args, const GemmProblem& problem,
                              Rules rules) {
    for (int slot = 3; slot < 3 + spec.numDTensors(); ++slot)
        if (!checkLengths(spec, args, slot, problem.m, problem.n, rules))
            return false;
    if (spec.lhs_group_size > 0 &&
        !checkLengths(spec, args, 3 + spec.numDTensors(), ceilDiv(problem.m, spec.lhs_block_size),
                      ceilDiv(problem.k, spec.lhs_group_size), rules))
        return false;
    if (spec.group_size > 0 && !checkLengths(spec, args, spec.num_physical_tensors - 1,
                                             ceilDiv(problem.k, spec.group_size),
                                             ceilDiv(problem.n, spec.block_size), rules))
        return false;
    if (!spec.grouped)
        return true;
    const index_t offsets = at(args.tensors, spec.groupOffsets().args_slot).lengths[0];
    return offsets == batchOf(problem) + 1 ||
           rules.reject("group offsets must number one more than the groups", offsets, " for ",
                        batchOf(problem), " groups");
}

inline bool readProblem(const GemmSpec& spec, const Args& args, GemmProblem& problem, Rules rules) {
    problem.m = args.tensors[0].lengths[0];
    problem.k = args.tensors[0].lengths[1];
    problem.n = args.tensors[1].lengths[1];
    problem.batch = args.batch_count;
    if (!checkLengths(spec, args, 1, problem.k, problem.n, rules) ||
        !checkLengths(spec, args, 2, problem.m, problem.n, rules) ||
        !checkExtraTensors(spec, args, problem, rules) ||
        !readStride(spec, args, 0, problem.lhs_stride, rules) ||
        !readStride(spec, args, 1, problem.rhs_stride, rules) ||
        !readStride(spec, args, 2, problem.out_stride, rules))
        return false;
    if (problem.batch > 1 && !spec.grouped && args.batch_strides[2] == 0 &&
        problem.m * problem.n > 0)
        return rules.reject("a batch needs a batch stride for the output", problem.batch,
                            " products would overwrite each other");

    std::uint64_t address_bits = std::uint64_t{8} * kVectorBytes;
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot) {
        const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
        const auto address = reinterpret_cast<std::uintptr_t>(at(args.tensors, slot).ptr) * 8;
        if (problem.batch <= 1 && address % (8 * kVectorBytes) == 0)
            continue;
        const auto element_bits = static_cast<std::uint64_t>(dataTypeBits(tensor.dtype));
        if ((address & (element_bits - 1)) != 0)
            return rules.reject("a pointer is not aligned to its element type", "'",
                                tensor.name.view(), "' is ", tensor.dtype);
        if (element_bits == 4 && problem.batch > 1 && at(args.batch_strides, slot) % 2 != 0)
            return rules.reject("a 4-bit tensor needs an even batch stride", "'",
                                tensor.name.view(), "'");
        if (slot > 2 || !needsAlignment(spec, slot))
            continue;
        address_bits |= address;
        if (problem.batch > 1)
            address_bits |= static_cast<std::uint64_t>(at(args.batch_strides, slot)) * element_bits;
    }
    problem.alignment = ceilDiv(long_index_t{1} << std::countr_zero(address_bits), 8);
    return true;
}

} // namespace rocm_ck::detail::gemm
