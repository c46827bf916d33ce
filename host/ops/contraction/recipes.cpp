// The operation `contraction`, which takes an einsum string and tensors of the ranks that it gives.
#include "base/error.hpp"
#include "ops/builtin_families.hpp"

#include <rocm_ck/ops/contraction/contraction_spec.hpp>

#include <algorithm>
#include <string>

namespace rocm_ck::host::contraction {
namespace {

using namespace detail::contraction;
using Traits = Family<ContractionSpec>;
/// The labels of a, b and c.
using Equation = std::array<std::string, 3>;

/// Without an arrow, c has the labels that stand once, in alphabetical order.
bool parseEquation(std::string_view given, Equation& equation, Rules rules) {
    std::string text(given);
    std::erase(text, ' ');
    const std::size_t arrow = text.find("->");
    const std::string inputs = text.substr(0, arrow);
    const std::size_t comma = inputs.find(',');
    if (std::ranges::count(inputs, ',') != 1)
        return rules.reject("an equation has two inputs, as in bij,bjk->bik", "'", given, "'");
    equation = {inputs.substr(0, comma), inputs.substr(comma + 1),
                arrow != text.npos ? text.substr(arrow + 2) : ""};
    if (arrow == text.npos) {
        for (const char letter : equation[kA] + equation[kB])
            if (std::ranges::count(inputs, letter) == 1)
                equation[kC] += letter;
        std::ranges::sort(equation[kC]);
    }
    for (const std::string& labels : equation) {
        const auto is_letter = [](char each) { return (each | 32) >= 'a' && (each | 32) <= 'z'; };
        if (!std::ranges::all_of(labels, is_letter))
            return rules.reject("labels are letters, one for each dimension", "'", given, "'");
        if (labels.size() > kMaxRank)
            return rules.reject("a tensor has at most 6 dimensions", "'", labels, "'");
    }
    for (const char& letter : equation[kC])
        if (inputs.find(letter) == inputs.npos || std::ranges::count(equation[kC], letter) > 1)
            return rules.reject("each label of the output must be an input's, and stand once", "'",
                                std::string_view(&letter, 1), "' in '", given, "'");
    return true;
}

class Einsum : public Recipe {
public:
    Einsum(const ContractionSpec& spec, Equation equation)
        : spec_(spec), equation_(std::move(equation)), table_(declare()) {}

    const FamilyTable& table() const override { return table_; }

    Args argsOf(std::size_t, const Args& given, void*) const override {
        Args args = given;
        for (const Tensors tensor : {kA, kB, kC, kAddend, kFactor}) {
            // A number is bound as one element.
            const std::size_t rank = std::max<std::size_t>(labelsOf(tensor).size(), 1);
            for (std::size_t i = rank; i < kMaxRank; ++i)
                args.tensors[tensor].lengths[i] = std::max(args.tensors[tensor].lengths[i], 1);
        }
        for (const Tensors tensor : {kA, kB, kC})
            detail::at(args.scalars, kLabelsSlot + int{tensor}).u64 =
                Traits::packLabels(labelsOf(tensor));
        return args;
    }

    KernelRequest requestOf(std::size_t, const Args& args) const override {
        ContractionProblem problem;
        Verdict verdict;
        if (!Traits::readProblem(spec_, args, problem, Rules(verdict)))
            throw Error(ROCM_CK_INVALID_ARGUMENT, Traits::name, ": ", verdict.message());
        KernelRequest request{operationKey(spec_), detail::operationWords(spec_)};
        std::memcpy(request.problem.data(), &problem, sizeof problem);
        return request;
    }

private:
    const std::string& labelsOf(Tensors tensor) const { return equation_[std::min(tensor, kC)]; }

    /// The kernel's own table, with a size for each label.
    FamilyTable declare() const {
        FamilyTable table = Traits::table(spec_);
        table.num_scalars = kLabelsSlot;
        table.num_sizes = 0;
        std::string known;
        std::array<DimExtent, 2 * kMaxRank> sizes;
        for (TensorEntry& entry : std::span(table.tensors).first(kTensorCount)) {
            entry.rank = 0;
            for (const char& letter : labelsOf(static_cast<Tensors>(entry.slot))) {
                if (known.find(letter) == known.npos) {
                    sizes.at(known.size()) = table.size({&letter, 1}, 1);
                    known += letter;
                }
                detail::at(entry.extents, entry.rank++) = sizes.at(known.find(letter));
            }
        }
        return table;
    }

    ContractionSpec spec_;
    Equation equation_;
    FamilyTable table_;
};

std::unique_ptr<Recipe> makeEinsum(RequestFields& fields, Rules rules) {
    const ContractionSpec spec{fields.get("dtype", DataType::FP16), {}};
    const std::string_view text = fields.getText("equation", "mk,kn->mn");
    Equation equation;
    if (!fields.finish() || !Traits::check(spec, GpuTarget::cpu, rules) ||
        !parseEquation(text, equation, rules))
        return nullptr;
    return std::make_unique<Einsum>(spec, std::move(equation));
}

} // namespace

Recipes recipes() {
    static constexpr std::array kRecipes = {NamedRecipe{"contraction", makeEinsum}};
    return kRecipes;
}

} // namespace rocm_ck::host::contraction
