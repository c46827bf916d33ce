// The operations `attention` and `attention_backward`. The head sizes come from the tensors.
#include "base/error.hpp"
#include "ops/builtin_families.hpp"
#include "ops/fmha/steps.hpp"

#include <rocm_ck/request.hpp>

#include <cmath>

namespace rocm_ck::host::fmha {
namespace {

template <class Spec>
KernelRequest requestOfSpec(const Spec& spec, const Args& args, Verdict verdict = {}) {
    using Traits = Family<Spec>;
    typename Traits::Problem problem;
    if (!verdict || !Traits::readProblem(spec, args, problem, Rules(verdict)))
        throw Error(ROCM_CK_INVALID_ARGUMENT, Traits::name, ": ", verdict.message());
    KernelRequest request{operationKey(spec), detail::operationWords(spec)};
    std::memcpy(request.problem.data(), &problem, sizeof problem);
    return request;
}

template <class Config>
KernelRequest requestFor(const Config& config, const Args& args) {
    const auto [spec, verdict] = tryMakeSpec(config);
    return requestOfSpec(spec, args, verdict);
}

template <class Spec>
KernelRequest generalRequest(DataType dtype, const Args& args) {
    Spec spec{};
    spec.dtype = dtype;
    spec.mask_type = FmhaMaskType::GENERIC;
    return requestOfSpec(spec, args);
}

/// Only those that are fields count.
struct Options : FmhaBwdDQDKDVSpec {
    bool has_softcap;
    bool has_sinks;
};

int headSizeOf(const Args& args, int slot) {
    return kernelHeadSize(detail::at(args.tensors, slot).lengths[3]);
}

/// By the special kernels for these options and head sizes, or else by the general ones.
class Attention : public Recipe {
public:
    Attention(const Options& options, bool is_backward)
        : options_(options), is_backward_(is_backward), table_(declare()) {}

    const FamilyTable& table() const override { return table_; }
    const Recipe* fallback() const override { return &general_; }
    std::size_t kernelCount() const override { return is_backward_ ? 3 : 1; }
    std::size_t mainKernel() const override { return is_backward_ ? kGradients : 0; }

    std::int64_t scratchBytes(const Args& args) const override {
        return is_backward_ ? Scratch(args, options_, nullptr).bytes : 0;
    }

    Args argsOf(std::size_t kernel, const Args& given, void* memory) const override {
        Args args = given;
        if (float& scale = args.scalars[slots::RAW_SCALE].f32; std::fpclassify(scale) == FP_ZERO)
            scale = 1 / std::sqrt(static_cast<float>(args.tensors[slots::Q].lengths[3]));
        if (!options_.has_dropout)
            args.scalars[slots::RP_UNDROP].f32 = 1;
        if (!is_backward_)
            return forwardArgs(args);
        const Scratch scratch(args, options_, memory);
        if (kernel == kRowSums)
            return rowSumArgs(args, scratch);
        return kernel == kGradients ? gradientArgs(args, scratch)
                                    : conversionArgs(args, scratch, options_.mode);
    }

    KernelRequest requestOf(std::size_t kernel, const Args& args) const override {
        const Options& how = options_;
        if (kernel == mainKernel() &&
            (how.has_softcap || how.has_sinks ||
             (is_backward_ && headSizeOf(args, slots::Q) != headSizeOf(args, slots::V))))
            return {};
        if (!is_backward_)
            return requestFor(
                FmhaFwdConfig{{how.dtype, headSizeOf(args, slots::Q), headSizeOf(args, slots::V),
                               how.mode, how.bias_type, how.mask_type, how.has_dropout}},
                args);
        if (kernel == kRowSums)
            return requestFor(
                FmhaBwdOGradDotOConfig{
                    {how.dtype, headSizeOf(args, fmha_bwd_ograd_dot_o_slots::O), how.mode},
                    {true, true}},
                args);
        if (kernel == kGradients)
            return requestFor(FmhaBwdDQDKDVConfig{{how.dtype, headSizeOf(args, slots::Q),
                                                   headSizeOf(args, slots::V), how.mode},
                                                  {how.bias_type, how.has_bias_grad, how.mask_type,
                                                   how.has_dropout, how.is_deterministic, 1, 1}},
                              args);
        return requestFor(
            FmhaBwdConvertDQConfig{
                {how.dtype, headSizeOf(args, fmha_bwd_convert_dq_slots::DQ_ACC), how.mode},
                {how.is_deterministic}},
            args);
    }

private:
    enum Step : std::uint8_t { kRowSums, kGradients, kConversion };

    class General : public Recipe {
    public:
        explicit General(const Attention& special) : special_(special) {}

        const FamilyTable& table() const override { return special_.table(); }

        Args argsOf(std::size_t kernel, const Args& given, void* memory) const override {
            const Args args = special_.argsOf(kernel, given, memory);
            return kernel == special_.mainKernel() ? generalArgs(args, special_.options_) : args;
        }

        /// Backward's small kernels take any head size below their own, and any number of splits.
        KernelRequest requestOf(std::size_t kernel, const Args& args) const override {
            const Options& how = special_.options_;
            if (!special_.is_backward_)
                return generalRequest<FmhaFwdGeneralSpec>(how.dtype, args);
            if (kernel == kRowSums)
                return requestFor(FmhaBwdOGradDotOConfig{{how.dtype, 256, how.mode}, {true, true}},
                                  args);
            if (kernel == kGradients)
                return generalRequest<FmhaBwdGeneralSpec>(how.dtype, args);
            return requestFor(FmhaBwdConvertDQConfig{{how.dtype, 256, how.mode}, {true}}, args);
        }

    private:
        const Attention& special_;
    };

    FamilyTable declare() const {
        using namespace detail::fmha;
        using namespace slots;
        const DataType dtype = options_.dtype;
        AttentionTable t = scoreTable(options_);
        TensorEntry& out = t.input(O, "O", dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v})
                               .contiguous(3)
                               .inPlace(kQAndO);
        TensorEntry& lse = t.input(LSE, "LSE", DataType::FP32, {t.outer, t.heads_q, t.seqlen_q});
        out.is_output = lse.is_output = lse.is_optional = !is_backward_;
        if (is_backward_) {
            // DQ is written last, by a kernel of its own.
            t.input(DO, "DO", dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_v})
                .contiguous(3)
                .inPlace(kQAndO);
            t.output(DQ, "DQ", dtype, {t.outer, t.heads_q, t.seqlen_q, t.hdim_q})
                .contiguous(3)
                .inPlace(kQAndO);
            declareKeyGradients(t, options_);
        }
        for (int i = 0; i < t.num_scalars; ++i) {
            ScalarEntry& scalar = detail::at(t.scalars, i);
            switch (scalar.slot) {
            case RAW_SCALE: scalar.byDefault(0).name = {"scale"}; break;
            case RP_UNDROP: scalar.name = {"keep_probability"}; break;
            case DROP_SEED: scalar.name = {"seed"}; break;
            case DROP_OFFSET: scalar.name = {"offset"}; break;
            case WINDOW_SIZE_LEFT: scalar.name = {"window_left"}; break;
            case WINDOW_SIZE_RIGHT: scalar.name = {"window_right"}; break;
            default: scalar.derived();
            }
        }
        if (options_.has_softcap)
            t.scalar(SOFTCAP, "softcap", DataType::FP32);
        if (options_.has_sinks)
            t.input(SINKS, "SINKS", DataType::FP32, {t.heads_q});
        if (options_.has_sinks && is_backward_)
            t.output(DSINKS, "DSINKS", DataType::FP32, {t.heads_q}).optional();
        return t;
    }

    Options options_;
    bool is_backward_;
    FamilyTable table_;
    General general_{*this};
};

template <bool IsBackward>
std::unique_ptr<Recipe> make(RequestFields& fields, Rules rules) {
    Options options{};
    options.dtype = fields.get("dtype", DataType::FP16);
    options.mode = fields.get("mode", FmhaMode::BATCH);
    options.bias_type = fields.get("bias_type", FmhaBiasType::NONE);
    options.mask_type = fields.get("mask", FmhaMaskType::NO_MASK);
    options.has_dropout = fields.get("dropout", false);
    options.has_softcap = fields.get("softcap", false);
    options.has_sinks = fields.get("sinks", false);
    options.has_bias_grad = IsBackward && fields.get("bias_grad", false);
    options.is_deterministic = IsBackward && fields.get("deterministic", false);
    options.hdim_q = options.hdim_v = kernelHeadSize(1);
    if (!fields.finish() || (options.dtype != DataType::FP16 && options.dtype != DataType::BF16 &&
                             !rules.reject("attention only supports FP16 or BF16", options.dtype)))
        return nullptr;
    return std::make_unique<Attention>(options, IsBackward);
}

} // namespace

Recipes recipes() {
    static constexpr std::array kRecipes = {NamedRecipe{"attention", make<false>},
                                            NamedRecipe{"attention_backward", make<true>}};
    return kRecipes;
}

} // namespace rocm_ck::host::fmha
