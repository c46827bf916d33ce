// The family contraction: c = (alpha a b + beta addend) factor, where labels say which dimensions
// belong together. The operation of this name makes the labels from an einsum string.
#pragma once

#include <rocm_ck/ops/contraction/product.hpp>

namespace rocm_ck {

struct ContractionSpec {
    DataType dtype;
    ContractionAlgorithm algorithm;

    constexpr bool operator==(const ContractionSpec&) const = default;
};

template <>
struct Family<ContractionSpec> : detail::contraction::ProductFamily<ContractionSpec> {
    static constexpr std::string_view name = "contraction";
    static constexpr std::string_view spec_type = "ContractionSpec";

    /// A letter for each dimension, the first in the lowest byte.
    static constexpr std::uint64_t packLabels(std::string_view letters) {
        std::uint64_t packed = 0;
        for (std::size_t i = letters.size(); i-- > 0;)
            packed = packed << 8 | static_cast<std::uint8_t>(letters[i]);
        return packed;
    }

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "dtype", spec.dtype);
        algorithmFields(spec.algorithm, visit);
    }

    static constexpr bool check(const Spec& spec, GpuTarget target, Rules rules) {
        if (spec.algorithm.bulk && spec.dtype == DataType::FP32)
            return rules.reject("bulk kernels take FP16 or BF16", spec.dtype);
        return detail::streaming::checkWideFloat(spec.dtype, rules) &&
               detail::contraction::checkAlgorithm(spec.algorithm, target, rules);
    }

    /// Every tensor has six dimensions, and those without a label have length 1.
    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::contraction;
        FamilyTable table;
        const DimExtent m = table.size("m", {512, 4096}, {70}).orAny();
        const DimExtent n = table.size("n", {4096}, {72}).orAny();
        const DimExtent k = table.size("k", {4096}, {104}).orAny();
        const DimExtent one = DimExtent(1).orAny();
        table.input(kA, "a", spec.dtype, {m, k, one, one, one, one});
        table.input(kB, "b", spec.dtype, {n, k, one, one, one, one});
        declareOutput(table, spec.dtype, {m, n, one, one, one, one}, TensorEntry::Batch::Ignored);
        table.scalar(kLabelsSlot + int{kA}, "a_labels", DataType::U64).value = packLabels("mk");
        table.scalar(kLabelsSlot + int{kB}, "b_labels", DataType::U64).value = packLabels("nk");
        table.scalar(kLabelsSlot + int{kC}, "c_labels", DataType::U64).value = packLabels("mn");
        return table;
    }

    [[gnu::noinline]] static bool read(const Spec&, const Args& args,
                                       detail::contraction::Contraction& product, Rules rules) {
        using namespace detail::contraction;
        Labels labels;
        for (const Tensors tensor : {kA, kB, kC, kAddend, kFactor}) {
            product.pointers[tensor] = args.tensors[tensor].ptr;
            if ((tensor <= kC || product.pointers[tensor] != nullptr) &&
                !readLabels(args, tensor, labels, rules))
                return false;
        }
        for (const Label& label : labels) {
            const auto has = [&](Tensors tensor) { return (label.tensors >> tensor & 1) != 0; };
            product.groups[!has(kC) ? kK : (!has(kB) ? kM : (has(kA) ? kBatch : kN))].add(
                label.mode);
        }
        product.arrange(true);
        return true;
    }

private:
    struct Label {
        char letter = 0;
        unsigned tensors = 0; ///< a bit for each that has it
        detail::contraction::Mode mode;
    };
    using Labels = std::array<Label, 2 * kMaxRank + 1>;

    /// An input's dimension of length 1 is broadcast. One that repeats a label reads a diagonal.
    static bool readLabels(const Args& args, detail::contraction::Tensors tensor, Labels& labels,
                           Rules rules) {
        using namespace detail::contraction;
        constexpr std::array kNames = {"a", "b", "c", "addend", "factor"};
        const TensorArg& arg = args.tensors[tensor];
        const std::uint64_t packed =
            detail::at(args.scalars, kLabelsSlot + int{detail::minOf(tensor, kC)}).u64;
        for (int i = 0; i < kMaxRank; ++i) {
            const auto letter = static_cast<char>(packed >> 8 * i);
            const std::string_view text(&letter, 1);
            const long_index_t length = detail::at(arg.lengths, i);
            if (letter == 0 && length != 1)
                return rules.reject("a dimension without a label must have length 1", "dimension ",
                                    i, " of '", kNames[tensor], "' is ", length);
            if (letter == 0)
                continue;
            std::size_t place = 0;
            while (labels[place].letter != letter && labels[place].letter != 0)
                ++place;
            Label& label = labels[place];
            const bool repeats = (label.tensors >> tensor & 1) != 0;
            if (tensor == kC && (label.letter == 0 || repeats))
                return rules.reject("each label of 'c' must be an input's, and stand once", text);
            if (tensor < kC && label.mode.length == 1 && !repeats)
                label.mode.length = length;
            if (length != label.mode.length && (length != 1 || tensor == kC || repeats))
                return rules.reject("a tensor has the wrong shape", "dimension ", i, " of '",
                                    kNames[tensor], "' is ", length, ", and ", text, " is ",
                                    label.mode.length);
            label.letter = letter;
            label.tensors |= 1U << tensor;
            label.mode.strides[tensor] += length > 1 ? detail::at(arg.strides, i) : 0;
        }
        return true;
    }
};

} // namespace rocm_ck
