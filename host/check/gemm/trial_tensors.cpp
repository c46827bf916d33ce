#include "check/gemm/trial_tensors.hpp"

#include "base/text.hpp"
#include "check/gemm/reference.hpp"

#include <rocm_ck/ops/gemm/preshuffle.hpp>

#include <algorithm>
#include <cmath>

namespace rocm_ck::host {
namespace {

/// So many elements of any dtype are a multiple of 16 bytes.
constexpr index_t kAligned = 32;

enum class Part { Lhs, Rhs, Output, D, LhsScales, Offsets, ZeroPoints, RhsScales };

Part partOf(const GemmSpec& spec, int slot) {
    if (slot < 3 + spec.numDTensors())
        return static_cast<Part>(std::min(slot, 3));
    if (spec.grouped && slot == spec.groupOffsets().args_slot)
        return Part::Offsets;
    if (spec.hasZeroPoints() && slot == spec.zeroPoints().args_slot)
        return Part::ZeroPoints;
    return spec.group_size > 0 && slot == spec.scale().args_slot ? Part::RhsScales
                                                                 : Part::LhsScales;
}

bool isScales(Part part) { return part == Part::LhsScales || part >= Part::ZeroPoints; }

index_t countOf(index_t length, int size) {
    return static_cast<index_t>(detail::ceilDiv(length, size));
}

Shape lengthsOf(const GemmSpec& spec, Part part, const GemmTrial& trial) {
    switch (part) {
    case Part::Lhs: return makeShape(trial.m, trial.k);
    case Part::Rhs: return makeShape(trial.k, trial.n);
    case Part::LhsScales:
        return makeShape(countOf(trial.m, spec.lhs_block_size),
                         countOf(trial.k, spec.lhs_group_size));
    case Part::Output: return makeShape(trial.m, trial.n / detail::gemm::columnsPerOutput(spec));
    case Part::ZeroPoints:
    case Part::RhsScales:
        return makeShape(countOf(trial.k, spec.group_size), countOf(trial.n, spec.block_size));
    case Part::Offsets: return makeShape(trial.batch + 1);
    default: return makeShape(trial.m, trial.n);
    }
}

Strides scaleStrides(const Shape& lengths, Spacing spacing) {
    if (spacing == Spacing::Tight)
        return makeStrides(lengths[1], 1);
    return spacing == Spacing::Gaps ? makeStrides(1, lengths[0] + 1)
                                    : makeStrides(2, 2 * lengths[0] + 3);
}

double uniform(std::mt19937_64& random) {
    return std::ldexp(static_cast<double>(random() >> 11), -53);
}

/// Of either sign where the dtype has one, and small where the operand is large, so that results
/// stay where activations and narrow outputs still tell them apart.
double randomScale(DataType dtype, DataType operand, std::mt19937_64& random) {
    const int shrink = operand == DataType::I8 ? 5 : dataTypeBits(operand) == 4 ? 1 : 0;
    const double size = std::exp2(4 * uniform(random) - 3 - shrink);
    return dtype != DataType::E8M0 && uniform(random) < 0.25 ? -size : size;
}

void require(const Verdict& verdict) {
    if (!verdict)
        throw Failure(ROCM_CK_INVALID_ARGUMENT, std::string(verdict.message()));
}

} // namespace

GemmTrialTensors::GemmTrialTensors(const GemmSpec& spec, const GemmTrial& trial)
    : spec_(spec), trial_(trial) {
    std::mt19937_64 random(fingerprint(spec));
    for (int slot = 0; slot < spec.num_physical_tensors; ++slot) {
        matrices_.push_back(place(slot));
        fill(slot, random);
        if (detail::gemm::isPreshuffled(spec, slot) ||
            (spec.preshuffle_scales && isScales(partOf(spec, slot))))
            shuffle(slot);
    }
}

GemmTrialTensors::Matrix GemmTrialTensors::place(int slot) const {
    const PhysicalTensor& tensor = detail::at(spec_.physical_tensors, slot);
    const Part part = partOf(spec_, slot);
    const Shape lengths = lengthsOf(spec_, part, trial_);
    if (part == Part::Offsets)
        return {lengths, makeStrides(1), 0, 1, TestTensor(tensor.dtype, lengths[0], 0)};

    const bool is_skewed = trial_.spacing == Spacing::Awkward &&
                           (slot > 2 || !detail::gemm::needsAlignment(spec_, slot));
    const int skew = !is_skewed ? 0 : dataTypeBits(tensor.dtype) == 4 ? 2 : 1;
    const bool row_major = tensor.layout == Layout::Row;
    const long_index_t leading = countOf(lengths[row_major ? 1 : 0], kAligned) * kAligned +
                                 (trial_.spacing == Spacing::Tight ? 0 : kAligned + skew);
    Strides strides = row_major ? makeStrides(leading, 1) : makeStrides(1, leading);
    if (isScales(part))
        strides = scaleStrides(lengths, trial_.spacing);
    // A bias. In a grouped spec, that is in the trial where each group can have its own.
    if (part == Part::D && trial_.spacing == (spec_.grouped ? Spacing::Gaps : Spacing::Tight))
        strides = makeStrides(0, 1);

    const long_index_t size = std::max(lengths[0] * strides[0], lengths[1] * strides[1]);
    const bool is_shared =
        spec_.grouped && (part == Part::Lhs || part == Part::Output || part == Part::LhsScales);
    const index_t count = is_shared ? 1 : trial_.batch;
    // A shared matrix has a batch stride too, which the kernel must ignore.
    return {lengths, strides, is_shared ? kAligned : size, count,
            TestTensor(tensor.dtype, count * size, skew)};
}

void GemmTrialTensors::fill(int slot, std::mt19937_64& random) {
    Matrix& matrix = detail::at(matrices_, slot);
    const DataType dtype = detail::at(spec_.physical_tensors, slot).dtype;
    const Part part = partOf(spec_, slot);
    if (part == Part::Output)
        return;
    if (part == Part::Offsets) {
        long_index_t index = 0;
        for (const index_t offset : trial_.groupOffsets())
            matrix.data.set(index++, offset);
        return;
    }
    // Sums over the whole range of I8 saturate a narrow output, so only some trials have those.
    const bool is_modest = slot < 2 && dtype == DataType::I8 && !detail::gemm::hasScales(spec_) &&
                           dataTypeBits(spec_.output().dtype) < 32 &&
                           trial_.spacing != Spacing::Gaps;
    const DataType scaled = (part == Part::LhsScales ? spec_.lhs() : spec_.rhs()).dtype;
    const index_t rows =
        matrix.strides[0] == 0 ? std::min(matrix.lengths[0], 1) : matrix.lengths[0];
    for (index_t batch = 0; batch < matrix.count; ++batch)
        for (index_t row = 0; row < rows; ++row)
            for (index_t col = 0; col < matrix.lengths[1]; ++col) {
                const long_index_t index = matrix.index(batch, row, col);
                if (part == Part::ZeroPoints)
                    matrix.data.set(index, 16 * uniform(random) - 8);
                else if (isScales(part))
                    matrix.data.set(index, randomScale(dtype, scaled, random));
                else if (is_modest)
                    matrix.data.set(index, 5 * uniform(random) - 2.5);
                else
                    matrix.data.setRandom(index, random);
            }
}

void GemmTrialTensors::shuffle(int slot) {
    Matrix& matrix = detail::at(matrices_, slot);
    const DataType dtype = detail::at(spec_.physical_tensors, slot).dtype;
    const Part part = partOf(spec_, slot);
    const std::size_t along_k = part == Part::LhsScales ? 1 : 0;
    const index_t depth = matrix.lengths[along_k];
    const index_t lines = matrix.lengths[1 - along_k];
    const long_index_t line_stride = matrix.strides[1 - along_k];
    const auto [size, verdict] = part == Part::Rhs ? tryPreshuffledWeightBytes(dtype, depth, lines)
                                                   : tryPreshuffledScaleBytes(dtype, lines, depth);
    require(verdict);
    const int bits = dataTypeBits(dtype);
    const long_index_t stride = static_cast<long_index_t>(size) * 8 / bits + kAligned;
    matrix.shuffled_batch_stride = stride;
    TestTensor& shuffled = matrix.shuffled.emplace(dtype, matrix.count * stride, 0);
    const auto from = [&](TestTensor& tensor, long_index_t element) {
        return tensor.bytes().subspan(static_cast<std::size_t>(element * bits / 8));
    };
    for (index_t batch = 0; batch < matrix.count; ++batch) {
        const auto source = from(matrix.data, matrix.index(batch, 0, 0));
        const auto target = from(shuffled, batch * stride).first(size);
        require(part == Part::Rhs
                    ? preshuffleWeights(dtype, depth, lines, line_stride, source, target)
                    : preshuffleScales(dtype, lines, depth, line_stride, matrix.strides[along_k],
                                       source, target));
    }
}

Args GemmTrialTensors::upload(Device device) {
    matrices_[2] = place(2);
    Args args{};
    args.batch_count = trial_.batch;
    args.scalars[detail::gemm::kAlphaSlot].f32 = kTrialAlpha;
    args.scalars[detail::gemm::kBetaSlot].f32 = kTrialBeta;
    int slot = 0;
    for (Matrix& matrix : matrices_) {
        TestTensor& data = matrix.shuffled ? *matrix.shuffled : matrix.data;
        detail::at(args.tensors, slot) = {data.upload(device), matrix.lengths, matrix.strides};
        detail::at(args.batch_strides, slot++) =
            matrix.shuffled ? matrix.shuffled_batch_stride : matrix.batch_stride;
    }
    return args;
}

/// Rows of lhs (operand 0) or columns of rhs (operand 1), times their scales, one after another.
std::vector<double> GemmTrialTensors::scaledLines(int operand, index_t batch, index_t first,
                                                  index_t end) const {
    const bool is_lhs = operand == 0;
    const int group_size = is_lhs ? spec_.lhs_group_size : spec_.group_size;
    const int block_size = is_lhs ? spec_.lhs_block_size : spec_.block_size;
    const auto read = [&](int slot, index_t line, index_t k) {
        return detail::at(matrices_, slot).at(batch, is_lhs ? line : k, is_lhs ? k : line);
    };
    const int scales = group_size > 0 ? (is_lhs ? spec_.lhsScale() : spec_.scale()).args_slot : 0;
    std::vector<double> values;
    values.reserve(static_cast<std::size_t>(long_index_t{end - first} * trial_.k));
    for (index_t line = first; line < end; ++line) {
        double scale = 1;
        for (index_t k = 0; k < trial_.k; ++k) {
            if (group_size > 0 && k % group_size == 0)
                scale = read(scales, line / block_size, k / group_size);
            values.push_back(read(operand, line, k) * scale);
        }
    }
    return values;
}

/// Laid out as scaledLines() has rhs, or nothing.
std::vector<double> GemmTrialTensors::scaledZeroPoints(index_t batch) const {
    std::vector<double> values;
    for (index_t col = 0; col < trial_.n && spec_.hasZeroPoints(); ++col)
        for (index_t k = 0; k < trial_.k; ++k) {
            const auto read = [&](const PhysicalTensor& tensor) {
                return detail::at(matrices_, tensor.args_slot)
                    .at(batch, k / spec_.group_size, col / spec_.block_size);
            };
            values.push_back(read(spec_.zeroPoints()) * read(spec_.scale()));
        }
    return values;
}

/// Poisons each element that is right, so that whatever remains was written by mistake.
std::string GemmTrialTensors::compareRows(index_t batch, index_t first, index_t end) {
    if (first == end)
        return {};
    const std::vector<double> lhs = scaledLines(0, batch, first, end);
    const std::vector<double> rhs = scaledLines(1, batch, 0, trial_.n);
    const auto line = [&](const std::vector<double>& values, index_t which) {
        const auto k = static_cast<std::size_t>(trial_.k);
        return std::span(values).subspan(static_cast<std::size_t>(which) * k, k);
    };
    const std::vector<double> zeros = scaledZeroPoints(batch);
    const auto elementAt = [&](index_t row, index_t col) {
        std::pair<GemmElement, std::array<double, kMaxDTensors>> made{};
        auto& [element, d] = made;
        element.addProducts(line(lhs, row - first), line(rhs, col));
        if (!zeros.empty())
            element.subtractProducts(line(lhs, row - first), line(zeros, col));
        for (int i = 0; i < spec_.numDTensors(); ++i)
            detail::at(d, i) = detail::at(matrices_, 3 + i).at(batch, row, col);
        return made;
    };
    const auto expectedAt = [&](index_t row, index_t col) {
        const int per_output = detail::gemm::columnsPerOutput(spec_);
        const auto [element, d] = elementAt(row, col * per_output);
        if (per_output == 1)
            return element.finish(spec_, d);
        const auto [up, up_d] = elementAt(row, 2 * col + 1);
        return element.finishGated(spec_, d, up, up_d);
    };
    Matrix& out = matrices_[2];
    for (index_t row = first; row < end; ++row)
        for (index_t col = 0; col < out.lengths[1]; ++col) {
            const Expected expected = expectedAt(row, col);
            const double actual = out.at(batch, row, col);
            if (!expected.accepts(actual))
                return cat("element (", row, ", ", col,
                           spec_.grouped ? ") of group " : ") of batch ", batch, " is ", actual,
                           ", not ", expected.value, " +- ", expected.tolerance);
            out.data.poison(out.index(batch, row, col));
        }
    return {};
}

std::string GemmTrialTensors::difference() {
    TestTensor& out = matrices_[2].data;
    out.download();
    result_.assign(out.bytes().begin(), out.bytes().end());
    const std::vector<index_t> offsets = trial_.groupOffsets();
    for (index_t batch = 0; batch < trial_.batch; ++batch) {
        std::string found = spec_.grouped ? compareRows(batch, detail::at(offsets, batch),
                                                        detail::at(offsets, batch + 1))
                                          : compareRows(batch, 0, trial_.m);
        if (!found.empty())
            return found;
    }
    return out.isAllPoison() ? "" : "it wrote outside the output";
}

} // namespace rocm_ck::host
