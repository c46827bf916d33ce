// The operation `fused_moe`: it sorts the choices, multiplies twice, and adds up each token's rows.
// With fp8 weights, each product's activations are quantised first.
#include "base/error.hpp"
#include "ops/builtin_families.hpp"

#include <rocm_ck/ops/moe/gemm_spec.hpp>
#include <rocm_ck/ops/rowwise/block_quant_spec.hpp>
#include <rocm_ck/ops/rowwise/embedding_spec.hpp>

#include <algorithm>

namespace rocm_ck::host::moe {
namespace {

using namespace detail::moe;

enum Slot : std::uint8_t { kX, kIds, kWeights, kDown, kGateUp, kY, kGateUpScale, kDownScale };

struct Options {
    DataType dtype;
    DataType weight_dtype;
    DataType id_dtype;
    MoeActivation activation;
};

struct Sizes {
    index_t tokens, hidden, topk, experts, intermediate;

    explicit Sizes(const Args& args)
        : tokens(args.tensors[kX].lengths[0]), hidden(args.tensors[kX].lengths[1]),
          topk(args.tensors[kIds].lengths[1]), experts(args.tensors[kDown].lengths[0]),
          intermediate(args.tensors[kDown].lengths[2]) {}
};

/// What the kernels hand to each other. Rows for choices are in sorted order.
class Scratch {
public:
    struct Quantized {
        TensorArg values, scales;
    };

    TensorArg sorted{}, places{}, offsets{}, activated{}, results{};
    Quantized x{}, quantized{};

    Scratch(const Sizes& sizes, const Options& options, void* memory)
        : memory_(static_cast<char*>(memory)) {
        const index_t choices = sizes.tokens * sizes.topk;
        sorted = take(DataType::I32, choices, 1);
        places = take(DataType::I32, choices, 1);
        offsets = take(DataType::I32, sizes.experts + 1, 1);
        activated = take(options.dtype, choices, sizes.intermediate);
        results = take(options.dtype, choices, sizes.hidden);
        const auto takeQuantized = [&](index_t rows, index_t cols) {
            return Quantized{take(options.weight_dtype, rows, cols),
                             take(DataType::FP32, rows, (cols + kScaleBlock - 1) / kScaleBlock)};
        };
        if (isScaled(options.weight_dtype)) {
            x = takeQuantized(sizes.tokens, sizes.hidden);
            quantized = takeQuantized(choices, sizes.intermediate);
        }
    }

    long_index_t bytes() const { return bytes_; }

private:
    TensorArg take(DataType dtype, index_t rows, index_t cols) {
        const TensorArg matrix{memory_ != nullptr ? memory_ + bytes_ : nullptr,
                               makeShape(rows, cols), makeStrides(cols, 1)};
        bytes_ +=
            detail::ceilDiv(long_index_t{rows} * cols * detail::streaming::bytesOf(dtype), 256) *
            256;
        return matrix;
    }

    char* memory_;
    long_index_t bytes_ = 0;
};

/// [experts, parts * n, k] as [experts, parts, n, k].
TensorArg inParts(const TensorArg& weights, index_t parts) {
    const index_t n = weights.lengths[1] / parts;
    const Strides& strides = weights.strides;
    return {weights.ptr, makeShape(weights.lengths[0], parts, n, weights.lengths[2]),
            makeStrides(strides[0], n * strides[1], strides[1], strides[2])};
}

template <class Spec>
KernelRequest requestFor(const Spec& spec, const Args& args) {
    Verdict verdict;
    typename Family<Spec>::Problem problem;
    if (!Family<Spec>::readProblem(spec, args, problem, Rules(verdict)))
        throw Error(ROCM_CK_INVALID_ARGUMENT, Family<Spec>::name, ": ", verdict.message());
    KernelRequest request{operationKey(spec), detail::operationWords(spec)};
    std::memcpy(request.problem.data(), &problem, sizeof problem);
    return request;
}

class FusedMoe : public Recipe {
public:
    explicit FusedMoe(const Options& options) : options_(options), table_(declare()) {}

    const FamilyTable& table() const override { return table_; }
    std::size_t kernelCount() const override { return steps().size(); }
    std::size_t mainKernel() const override { return isScaled(options_.weight_dtype) ? 2 : 1; }

    std::int64_t scratchBytes(const Args& args) const override {
        return Scratch(checked(args), options_, nullptr).bytes();
    }

    Args argsOf(std::size_t kernel, const Args& given, void* memory) const override {
        const Sizes sizes = checked(given);
        const Scratch scratch(sizes, options_, memory);
        const auto& tensors = given.tensors;
        Args args{};
        const auto multiply = [&](const TensorArg& a, const Scratch::Quantized& quantized, Slot w,
                                  Slot w_scale, const TensorArg& c) {
            const index_t parts = w == kGateUp ? 2 : 1;
            args.tensors[kA] = isScaled(options_.weight_dtype) ? quantized.values : a;
            args.tensors[kAScale] = quantized.scales;
            args.tensors[kW] = inParts(tensors[w], parts);
            args.tensors[kWScale] = inParts(tensors[w_scale], parts);
            args.tensors[kOffsets] = scratch.offsets;
            args.tensors[kC] = c;
            args.scalars[kTopk].i32 = 1;
        };
        switch (steps()[kernel]) {
        case Step::Sort:
            args.tensors = {tensors[kIds], scratch.sorted, scratch.offsets, scratch.places};
            args.scalars[0] = given.scalars[0];
            break;
        case Step::QuantizeX:
            args.tensors = {tensors[kX], scratch.x.values, scratch.x.scales};
            break;
        case Step::GateUp:
            multiply(tensors[kX], scratch.x, kGateUp, kGateUpScale, scratch.activated);
            args.tensors[kSorted] = scratch.sorted;
            args.scalars[kTopk].i32 = std::max(sizes.topk, 1);
            args.scalars[kActivation].i32 = static_cast<int>(options_.activation);
            break;
        case Step::QuantizeActivated:
            args.tensors = {scratch.activated, scratch.quantized.values, scratch.quantized.scales};
            break;
        case Step::Down:
            multiply(scratch.activated, scratch.quantized, kDown, kDownScale, scratch.results);
            break;
        case Step::Sum:
            args.tensors = {scratch.results,
                            {scratch.places.ptr, makeShape(sizes.tokens, sizes.topk),
                             makeStrides(sizes.topk, 1)},
                            tensors[kY],
                            tensors[kWeights]};
        }
        return args;
    }

    KernelRequest requestOf(std::size_t kernel, const Args& args) const override {
        const Step step = steps()[kernel];
        if (step == Step::Sort)
            return requestFor(MoeSortSpec{options_.id_dtype}, args);
        if (step == Step::GateUp || step == Step::Down)
            return requestFor(MoeGemmSpec{options_.weight_dtype, options_.dtype}, args);
        if (step == Step::Sum)
            return requestFor(EmbeddingSpec{options_.dtype}, args);
        return requestFor(BlockQuantSpec{options_.dtype, options_.weight_dtype, kScaleBlock}, args);
    }

private:
    enum class Step : std::uint8_t { Sort, QuantizeX, GateUp, QuantizeActivated, Down, Sum };

    std::span<const Step> steps() const {
        using enum Step;
        static constexpr Step kPlain[] = {Sort, GateUp, Down, Sum};
        static constexpr Step kScaled[] = {Sort, QuantizeX, GateUp, QuantizeActivated, Down, Sum};
        return isScaled(options_.weight_dtype) ? std::span<const Step>(kScaled) : kPlain;
    }

    FamilyTable declare() const {
        FamilyTable t;
        const DimExtent tokens = t.size("tokens", 0);
        const DimExtent hidden = t.size("hidden", 0);
        const DimExtent topk = t.size("topk", 0);
        const DimExtent experts = t.size("experts", 0);
        const DimExtent intermediate = t.size("intermediate", 0);
        const DimExtent both = t.size("2*intermediate", 0);
        t.input(kX, "x", options_.dtype, {tokens, hidden}).contiguous(1).inPlace();
        t.input(kIds, "ids", options_.id_dtype, {tokens, topk});
        t.input(kWeights, "weights", DataType::FP32, {tokens, topk});
        t.input(kGateUp, "gate_up", options_.weight_dtype, {experts, both, hidden}).contiguous(2);
        t.input(kDown, "down", options_.weight_dtype, {experts, hidden, intermediate})
            .contiguous(2);
        // Only the last kernel writes it.
        t.output(kY, "y", options_.dtype, {tokens, hidden}).inPlace();
        if (isScaled(options_.weight_dtype)) {
            t.input(kGateUpScale, "gate_up_scale", DataType::FP32,
                    {experts, both.per(kScaleBlock), hidden.per(kScaleBlock)});
            t.input(kDownScale, "down_scale", DataType::FP32,
                    {experts, hidden.per(kScaleBlock), intermediate.per(kScaleBlock)});
        }
        t.scalar(0, "first_expert", DataType::I32).byDefault(0);
        return t;
    }

    /// The kernels would refuse the same, but under their own tensors' names.
    Sizes checked(const Args& args) const {
        Verdict verdict;
        const Rules rules(verdict);
        const Sizes sizes(args);
        detail::SizeValues values{};
        if (!detail::TableChecks(table_, args, rules).shapes(values) || !check(args, sizes, rules))
            throw Error(ROCM_CK_INVALID_ARGUMENT, "fused_moe: ", verdict.message());
        return sizes;
    }

    bool check(const Args& args, const Sizes& sizes, Rules rules) const {
        constexpr index_t kMaxWidth = 1 << 24;
        const DataType weights = options_.weight_dtype;
        if (const index_t both = args.tensors[kGateUp].lengths[1];
            both != long_index_t{2} * sizes.intermediate)
            return rules.reject("a tensor has the wrong shape", "dimension 1 of 'gate_up' is ",
                                both, ", not twice the ", sizes.intermediate,
                                " in dimension 2 of 'down'");
        if (sizes.hidden > kMaxWidth || sizes.intermediate > kMaxWidth)
            return rules.reject("an expert is too large", "those of 'down' are ", sizes.hidden, "x",
                                sizes.intermediate, "; the most is ", kMaxWidth, " each way");
        if (isScaled(weights) && sizes.intermediate % kScaleBlock != 0)
            return rules.reject("gate and up would share a block of scales", "'gate_up' has ",
                                sizes.intermediate, " rows of each, not a multiple of ",
                                kScaleBlock);
        return checkChoices(sizes.tokens, sizes.topk, sizes.experts, rules) &&
               checkAlignment(args.tensors[kX], "x", options_.dtype, 2, rules) &&
               checkAlignment(args.tensors[kGateUp], "gate_up", weights, 3, rules) &&
               checkAlignment(args.tensors[kDown], "down", weights, 3, rules);
    }

    Options options_;
    FamilyTable table_;
};

std::unique_ptr<Recipe> make(RequestFields& fields, Rules rules) {
    const DataType dtype = fields.get("dtype", DataType::BF16);
    const Options options{dtype, fields.get("weight_dtype", dtype),
                          fields.get("id_dtype", DataType::I32),
                          fields.get("activation", MoeActivation::Silu)};
    if (!fields.finish() || !checkDtypes(options.weight_dtype, dtype, rules) ||
        !Family<MoeSortSpec>::check({options.id_dtype}, GpuTarget::cpu, rules))
        return nullptr;
    return std::make_unique<FusedMoe>(options);
}

} // namespace

Recipes recipes() {
    static constexpr std::array kRecipes = {NamedRecipe{"fused_moe", make}};
    return kRecipes;
}

} // namespace rocm_ck::host::moe
