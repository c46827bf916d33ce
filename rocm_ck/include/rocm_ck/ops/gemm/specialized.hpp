// What host and kernel agree on for Pipeline::Specialized.
#pragma once

#include <rocm_ck/ops/gemm/problem.hpp>
#include <rocm_ck/tensor_map.hpp>

#include <optional>

namespace rocm_ck::detail::gemm {

/// wgmma adds fp8 with 14 bits. Over a shorter K, that errs more than FP32 additions may.
inline constexpr int kLeastWgmmaDepthOfFp8 = 1024;

/// The rows of an lhs tile that are loaded. The others only reach sums that are thrown away.
constexpr int loadedRows(const GemmSpec& spec, long_index_t m) {
    const bool is_short = m < spec.block_tile.m && runsAlongK(spec, 0) && sharedOperand(spec) != 0;
    return is_short ? static_cast<int>(m) : spec.block_tile.m;
}

/// Of lhs, rhs and the output.
inline std::optional<std::array<TensorMap, 3>> tensorMaps(const GemmSpec& spec, const Args& args,
                                                          const GemmProblem& problem) {
    if (spec.pipeline != Pipeline::Specialized)
        return {};
    const auto map = [&](int slot, long_index_t rows, long_index_t cols, int box_rows,
                         int box_cols) {
        const PhysicalTensor& tensor = at(spec.physical_tensors, slot);
        const TensorArg& arg = at(args.tensors, slot);
        if (tensor.layout == Layout::Col) {
            std::swap(rows, cols);
            std::swap(box_rows, box_cols);
        }
        const int packing = tensor.dtype == DataType::I4 ? 2 : 1;
        const int bytes = dataTypeBits(tensor.dtype) * packing / 8;
        const int row_bytes = box_cols * bytes / packing;
        const long_index_t stride = arg.strides[tensor.layout == Layout::Row ? 0 : 1];
        const long_index_t batch_stride = at(args.batch_strides, slot);
        return mapTensor(arg.ptr, bytes, ceilDiv(cols, packing),
                         {{{rows, stride / packing},
                           {batch_stride != 0 ? batchOf(problem) : 1, batch_stride / packing}}},
                         row_bytes % 128 == 0 ? 128 : row_bytes & -row_bytes,
                         slot == sharedOperand(spec) ? box_rows / 2 : box_rows);
    };
    const Dim3& tile = spec.block_tile;
    const long_index_t out_cols = problem.n / columnsPerOutput(spec);
    const int box_cols = tile.n / columnsPerOutput(spec);
    const int out_bits = dataTypeBits(spec.output().dtype);
    const bool stores_boxes =
        isPersistent(spec) && out_cols * out_bits % 128 == 0 && box_cols * out_bits % 256 == 0;
    return {{map(0, problem.m, problem.k, loadedRows(spec, problem.m), tile.k),
             map(1, problem.k, problem.n, tile.k, tile.n),
             stores_boxes ? map(2, problem.m, out_cols, 16, box_cols) : TensorMap{}}};
}

/// Whether the operands will get tensor maps, as far as the problem tells.
constexpr bool suitsBulkCopies(const GemmSpec& spec, const GemmProblem& problem) {
    const auto suits = [&](int slot, long_index_t lines, long_index_t stride) {
        const bool along_k = runsAlongK(spec, slot);
        const long_index_t elements = stride != 0 ? stride : (along_k ? problem.k : lines);
        return (along_k ? lines : problem.k) <= 1 ||
               (elements & 127) * dataTypeBits(at(spec.physical_tensors, slot).dtype) % 128 == 0;
    };
    return problem.alignment % kVectorBytes == 0 && suits(0, problem.m, problem.lhs_stride) &&
           suits(1, problem.n, problem.rhs_stride);
}

} // namespace rocm_ck::detail::gemm
