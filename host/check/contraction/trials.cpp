#include "check/contraction/trials.hpp"

#include "check/operands.hpp"

#include <rocm_ck/ops/contraction/contraction_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_multi_abd_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_tf32_spec.hpp>

#include <algorithm>
#include <cmath>

namespace rocm_ck::host::contraction {
namespace {

using namespace detail::contraction;
using detail::at;

/// Of a label in a tensor that lies in this order. One that stands twice has the sum of both.
long_index_t strideOf(char label, std::string_view order, const Lengths& lengths) {
    long_index_t sum = 0;
    long_index_t stride = 1;
    for (std::size_t i = order.size(); i-- > 0; stride *= lengths.at(order[i]))
        sum += order[i] == label ? stride : 0;
    return sum;
}

class Runner {
public:
    Runner(Device device, const InstalledKernel& installed, const Trial& trial)
        : device_(device), trial_(trial), random_(installed.fingerprint),
          is_matrix_(installed.family != Family<ContractionSpec>::name),
          is_tf32_(installed.family == Family<GemmTf32Spec>::name) {
        if (!is_matrix_) {
            dtype_ = b_dtype_ = decodeSpec<ContractionSpec>(installed.encoding).value.dtype;
            for (const Tensors tensor : {kA, kB, kC})
                at(args_.scalars, kLabelsSlot + int{tensor}).u64 =
                    Family<ContractionSpec>::packLabels(trial.labels[tensor]);
        } else if (!is_tf32_) {
            const GemmMultiAbdSpec spec = decodeSpec<GemmMultiAbdSpec>(installed.encoding).value;
            dtype_ = spec.dtype;
            b_dtype_ = spec.b_dtype;
        }
        tensors_.reserve(kMaxTensors);
    }

    std::optional<std::string> run(const Catalog& catalog, const InstalledKernel& installed) {
        constexpr float kAlpha = 0.75F;
        constexpr float kBeta = -1.5F;
        const Numbers a = operand(kA);
        const Numbers b = operand(kB);
        Estimates expected = contract(trial_.labels, trial_.lengths, a, b);
        double depth = 1;
        for (const auto& [label, length] : trial_.lengths)
            depth *= trial_.labels[kC].find(label) == std::string::npos ? length : 1;
        // Matrix instructions may truncate each sum, and tf32 each operand to 10 bits.
        const double relative = 2 * depth * kFloatRounding + (is_tf32_ ? 0x1p-9 : 0);

        const std::string& order = trial_.orders[kC];
        const std::size_t count = expected.size();
        const Numbers addend =
            trial_.has_extras ? input(kAddend, kC, dtype_, fastestOf(order)) : Numbers(count, 0);
        const Numbers factor =
            trial_.has_extras ? input(kFactor, kC, dtype_, order) : Numbers(count, 1);
        for (std::size_t i = 0; i < count; ++i) {
            const auto [sum, magnitude] = expected[i];
            expected[i] = {(kAlpha * sum + kBeta * addend[i]) * factor[i],
                           (magnitude * relative + 4 * kFloatRounding * (std::abs(sum) + 2)) *
                               std::abs(factor[i])};
        }
        args_.scalars[kAlphaSlot].f32 = kAlpha;
        args_.scalars[kBetaSlot].f32 = kBeta;
        StridedTensor& c = make(kC, dtype_, order);
        bind(kC, kC, c);
        if (!launchIfTaken(catalog, device_, installed, args_))
            return {};
        return c.compare("c", expected);
    }

private:
    static std::string fastestOf(const std::string& order) {
        return order.substr(order.empty() ? 0 : order.size() - 1);
    }

    StridedTensor& make(Tensors like, DataType dtype, const std::string& order) {
        std::vector<index_t> lengths;
        std::vector<long_index_t> strides;
        // Where a label repeats, each of its dimensions has a stride of its own.
        std::string unused = order;
        for (const char label : trial_.labels[like]) {
            const std::size_t place = unused.find(label);
            long_index_t stride = place != std::string::npos ? 1 : 0;
            for (std::size_t i = place + 1; stride != 0 && i < order.size(); ++i)
                stride *= trial_.lengths.at(order[i]);
            if (place != std::string::npos)
                unused[place] = ' ';
            lengths.push_back(trial_.lengths.at(label));
            strides.push_back(stride);
        }
        return tensors_.emplace_back(dtype, lengths, strides, trial_.misalignment);
    }

    void bind(int slot, Tensors like, StridedTensor& tensor) {
        TensorArg& arg = at(args_.tensors, slot) = tensor.upload(device_);
        if (!is_matrix_) {
            std::fill(arg.lengths.begin() + std::ssize(trial_.labels[like]), arg.lengths.end(), 1);
            return;
        }
        args_.batch_count = arg.lengths[0];
        at(args_.batch_strides, slot) = arg.strides[0];
        arg = {arg.ptr, {arg.lengths[1], arg.lengths[2]}, {arg.strides[1], arg.strides[2]}};
    }

    Numbers input(int slot, Tensors like, DataType dtype, const std::string& order) {
        StridedTensor& tensor = make(like, dtype, order);
        if (dtype == DataType::I8)
            for (long_index_t i = 0; i < tensor.size(); ++i)
                tensor.set(i, std::floor(128 * randomUnit(random_)));
        else
            fillOperand(tensor, random_);
        bind(slot, like, tensor);
        return tensor.all();
    }

    /// A scale is the same all along the fastest dimension, and a shift has an element for each.
    Numbers operand(Tensors side) {
        const std::string& order = trial_.orders[side];
        Numbers values = input(side, side, side == kB ? b_dtype_ : dtype_, order);
        if (!is_matrix_ || is_tf32_ || !trial_.has_extras)
            return values;
        const Numbers scale =
            input(side == kA ? kAScale : kBScale, side, dtype_, order.substr(0, order.size() - 1));
        const Numbers shift = input(side == kA ? kAShift : kBShift, side, dtype_, order);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] = roundTo(dtype_, values[i] * scale[i] + shift[i]);
        return values;
    }

    Device device_;
    const Trial& trial_;
    std::mt19937_64 random_;
    bool is_matrix_;
    bool is_tf32_;
    DataType dtype_ = DataType::FP32;
    DataType b_dtype_ = DataType::FP32;
    Args args_{};
    std::vector<StridedTensor> tensors_;
};

} // namespace

Estimates contract(const Labels& labels, const Lengths& lengths, const Numbers& a,
                   const Numbers& b) {
    struct Counter {
        int at, length;
        std::array<long_index_t, 3> strides;
    };
    std::vector<Counter> counters;
    std::size_t products = 1;
    std::size_t outputs = 1;
    for (const auto& [label, length] : lengths) {
        counters.push_back(
            {0,
             length,
             {strideOf(label, labels[kA], lengths), strideOf(label, labels[kB], lengths),
              strideOf(label, labels[kC], lengths)}});
        products *= static_cast<std::size_t>(length);
    }
    for (const char label : labels[kC])
        outputs *= static_cast<std::size_t>(lengths.at(label));
    Estimates sums(outputs);
    for (std::array<long_index_t, 3> place{}; products > 0; --products) {
        const double product = a.begin()[place[kA]] * b.begin()[place[kB]];
        sums.begin()[place[kC]].value += product;
        sums.begin()[place[kC]].error += std::abs(product);
        for (Counter& counter : counters) {
            const bool wraps = ++counter.at == counter.length;
            for (std::size_t i = 0; i < place.size(); ++i)
                place[i] += counter.strides[i] * (wraps ? 1 - counter.length : 1);
            if (!wraps)
                break;
            counter.at = 0;
        }
    }
    return sums;
}

std::string Trial::str() const {
    std::string text = cat(orders[kA], ",", orders[kB], ">", orders[kC], ":");
    for (const auto& [label, length] : lengths)
        text += cat(std::string_view(&label, 1), length);
    return cat(text, has_extras ? "+extras" : "", misalignment > 0 ? "+misaligned" : "");
}

std::optional<std::string> runTrial(const Catalog& catalog, Device device,
                                    const InstalledKernel& installed, const Trial& trial) {
    return Runner(device, installed, trial).run(catalog, installed);
}

} // namespace rocm_ck::host::contraction
