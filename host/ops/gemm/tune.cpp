// The shapes and tensors with which GEMM kernels are timed.
#include "ops/tuners.hpp"

#include <rocm_ck/gemm_spec.hpp>

namespace rocm_ck::host::gemm {
namespace {

/// Shuffled tensors are padded to whole tiles, which are no larger than this.
constexpr long_index_t kShufflePadding = 256;

/// From one token to a large batch of them, through narrow and wide layers.
std::vector<Sizes> builtinShapes(bool for_cpu) {
    const Sizes heights = for_cpu ? Sizes{1, 128} : Sizes{1, 16, 64, 256, 1024, 4096};
    const Sizes widths = for_cpu ? Sizes{128, 256} : Sizes{256, 1024, 4096, 8192};
    std::vector<Sizes> shapes;
    for (const std::int64_t m : heights)
        for (const std::int64_t n : widths)
            for (const std::int64_t k : widths)
                shapes.push_back({m, n, k, 1});
    return shapes;
}

std::pair<long_index_t, long_index_t> lengthsOf(const GemmSpec& spec, int slot,
                                                const GemmProblem& problem) {
    using detail::ceilDiv;
    if (slot < 2)
        return slot == 0 ? std::pair(problem.m, problem.k) : std::pair(problem.k, problem.n);
    if (slot < 3 + spec.numDTensors())
        return {problem.m, problem.n};
    if (spec.lhs_group_size > 0 && slot == spec.lhsScale().args_slot)
        return {ceilDiv(problem.m, spec.lhs_block_size), ceilDiv(problem.k, spec.lhs_group_size)};
    return {ceilDiv(problem.k, spec.group_size), ceilDiv(problem.n, spec.block_size)};
}

void bindMatrix(const GemmSpec& spec, int slot, const GemmProblem& problem, RandomMemory& memory,
                Args& args) {
    const PhysicalTensor& tensor = detail::at(spec.physical_tensors, slot);
    const auto [rows, cols] = lengthsOf(spec, slot, problem);
    const bool is_scale = slot >= 3 + spec.numDTensors();
    const bool is_shuffled =
        is_scale ? spec.preshuffle_scales : detail::gemm::isPreshuffled(spec, slot);
    const long_index_t padding = is_shuffled ? kShufflePadding : 0;
    // Rows of 4-bit elements begin on whole bytes.
    const long_index_t contiguous = tensor.layout == Layout::Row ? cols : rows;
    const long_index_t leading =
        contiguous + (dataTypeBits(tensor.dtype) == 4 ? contiguous % 2 : 0);
    const long_index_t lines = tensor.layout == Layout::Row ? rows : cols;
    const long_index_t elements = (lines + padding) * (leading + padding);
    // Groups share the rows of every tensor but the weights and their scales.
    const bool is_of_weights = slot == 1 || (spec.group_size > 0 && slot == spec.scale().args_slot);
    const long_index_t copies = !spec.grouped || is_of_weights ? problem.batch : 1;
    const long_index_t batch_stride = detail::ceilDiv(elements, 32) * 32;
    detail::at(args.batch_strides, slot) = copies > 1 ? batch_stride : 0;
    detail::at(args.tensors, slot) = {
        memory.tensor(slot, tensor.dtype,
                      static_cast<double>(batch_stride) * static_cast<double>(copies)),
        makeShape(static_cast<index_t>(rows), static_cast<index_t>(cols)),
        tensor.layout == Layout::Row ? makeStrides(leading, 1) : makeStrides(1, leading)};
}

/// The rows, shared out evenly.
TensorArg groupOffsets(int slot, const GemmProblem& problem, RandomMemory& memory) {
    std::vector<std::int32_t> offsets;
    for (long_index_t group = 0; group <= problem.batch; ++group)
        offsets.push_back(static_cast<std::int32_t>(problem.m * group / problem.batch));
    return {memory.indices(slot, offsets), makeShape(static_cast<index_t>(offsets.size())),
            makeStrides(1)};
}

std::optional<Args> makeArgs(const InstalledKernel& kernel, const Sizes& sizes,
                             RandomMemory& memory) {
    const GemmSpec spec = decodeSpec<GemmSpec>(kernel.encoding).value;
    const GemmProblem problem{sizes[0], sizes[1], sizes[2], sizes[3]};
    if (!canRun(spec, problem))
        return std::nullopt;
    Args args{};
    args.batch_count = static_cast<index_t>(problem.batch);
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot)
        if (spec.grouped && slot == spec.groupOffsets().args_slot)
            detail::at(args.tensors, slot) = groupOffsets(slot, problem, memory);
        else
            bindMatrix(spec, slot, problem, memory, args);
    return args;
}

} // namespace

const Tuner* tunerFor(std::string_view family) {
    static const Tuner kTuner{{"m", "n", "k", "batch"}, 3, builtinShapes, makeArgs};
    return family == Family<GemmSpec>::name ? &kTuner : nullptr;
}

} // namespace rocm_ck::host::gemm
