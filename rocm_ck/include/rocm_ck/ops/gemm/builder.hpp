// Reads a Signature as a GEMM with a fused epilogue, and combines it with an Algorithm.
#pragma once

#include <rocm_ck/ops/gemm/rules.hpp>
#include <rocm_ck/ops/gemm/types.hpp>
#include <rocm_ck/resolve.hpp>

#include <optional>
#include <string_view>
#include <utility>

namespace rocm_ck::detail::gemm {

constexpr std::optional<EpilogueOp> epilogueOpOf(const Op& op) {
    if (std::holds_alternative<AddOp>(op))
        return EpilogueOp::Add;
    if (std::holds_alternative<MulOp>(op))
        return EpilogueOp::Mul;
    if (std::holds_alternative<ReluOp>(op))
        return EpilogueOp::Relu;
    if (std::holds_alternative<FastGeluOp>(op))
        return EpilogueOp::FastGelu;
    if (std::holds_alternative<GeluOp>(op))
        return EpilogueOp::Gelu;
    if (std::holds_alternative<SiluOp>(op))
        return std::get<SiluOp>(op).gated ? EpilogueOp::Swiglu : EpilogueOp::Silu;
    if (std::holds_alternative<ScaleOp>(op))
        return EpilogueOp::Scale;
    if (std::holds_alternative<SigmoidOp>(op))
        return EpilogueOp::Sigmoid;
    return std::nullopt;
}

/// The rules that AMD's headers also have come first, and in their order, so that a spec with
/// several mistakes gets the same message from both.
class Builder {
public:
    constexpr Builder(const Signature& signature, GemmSpec& spec, Rules rules)
        : signature_(signature), spec_(spec), rules_(rules) {}

    /// Fills in only what is computed.
    constexpr bool buildOperation() { return readSignature({}) && finishOperation(); }

    constexpr bool buildSpec(const GemmAlgorithm& algorithm, TargetSet targets) {
        targets = targets.named();
        if (!readSignature(targets))
            return false;
        copyAlgorithm(algorithm);
        if (!checkAlgorithm(spec_, rules_) || !checkTiles(spec_, targets, rules_))
            return false;
        const int lanes = targets.wavefront_size(rules_);
        if (lanes == 0 || !finishOperation() || !checkLimits(spec_, targets, lanes, rules_))
            return false;
        spec_.workgroup_size = waveCount(spec_) * lanes;
        return true;
    }

private:
    constexpr const ResolvedTensor& resolved(std::string_view name) const {
        return at(resolved_.tensors, resolved_.findTensor(name));
    }

    constexpr void addPhysical(std::string_view name) {
        const int slot = spec_.num_physical_tensors++;
        const ResolvedTensor& tensor = resolved(name);
        names_[slot] = name;
        PhysicalTensor& physical = at(spec_.physical_tensors, slot);
        physical.dtype = tensor.dtype;
        physical.layout = tensor.layout == Layout::Auto ? Layout::Row : tensor.layout;
        physical.args_slot = slot;
    }

    constexpr bool addZeroPoints(DataType dtype) {
        const int slot = spec_.num_physical_tensors++;
        if (slot + 2 > kMaxPhysicalTensors)
            return rules_.reject("a GEMM has at most 8 tensors");
        for (int i = 0; i < resolved_.num_tensors; ++i)
            if (at(resolved_.tensors, i).name == kZeroPointsName)
                return rules_.reject("no other tensor can be named like the zero points", "'",
                                     kZeroPointsName, "'");
        names_[slot] = kZeroPointsName;
        at(spec_.physical_tensors, slot) = {.dtype = dtype, .args_slot = slot};
        return true;
    }

    /// A spec has no room for its scalars' names.
    constexpr bool checkScalar(const ScaleOp& op, std::string_view wanted) const {
        for (const Scalar& scalar : signature_.scalars)
            if (scalar.name == op.scale && op.scale == wanted && scalar.dtype == DataType::FP32)
                return true;
        return rules_.reject("a GEMM scales its product by an FP32 Scalar named alpha, and a D "
                             "tensor by one named beta",
                             "'", op.in, "' is scaled by '", op.scale, "'");
    }

    constexpr bool readSignature(TargetSet targets) {
        if (!Resolver(signature_, resolved_, rules_).run())
            return false;
        if (!std::holds_alternative<GemmOp>(signature_.ops[0]))
            return rules_.reject("GEMM makeSpec requires GemmOp as first operator");
        const auto& product = std::get<GemmOp>(signature_.ops[0]);
        const auto& lhs_scales = resolved(product.lhs).quantize;
        const auto& rhs_scales = resolved(product.rhs).quantize;
        spec_.acc_dtype = product.acc_dtype;
        addPhysical(product.lhs);
        addPhysical(product.rhs);
        if (!checkInt8(spec_, targets, rules_))
            return false;
        if (spec_.rhs().dtype == DataType::I4 && !rhs_scales)
            return rules_.reject("rhs dtype is I4 but Tensor.quantize is not set", "'", product.rhs,
                                 "'");
        if (!readEpilogue(product.out))
            return false;
        // A group size below 1 is refused later. Until then it must still count as "has scales".
        if (lhs_scales) {
            addPhysical(lhs_scales->scale_name);
            spec_.lhs_group_size = lhs_scales->group_size > 0 ? lhs_scales->group_size : 1;
            spec_.lhs_block_size = lhs_scales->block_size;
        }
        spec_.grouped = !product.group_offsets.empty();
        if (spec_.grouped)
            addPhysical(product.group_offsets);
        if ((lhs_scales && lhs_scales->zero_points) ||
            (rhs_scales && rhs_scales->zero_points && spec_.rhs().dtype != DataType::I4))
            return rules_.reject("only an I4 rhs can have zero points");
        if (rhs_scales && rhs_scales->zero_points && !addZeroPoints(rhs_scales->scale_dtype))
            return false;
        if (rhs_scales) {
            addPhysical(rhs_scales->scale_name);
            spec_.group_size = rhs_scales->group_size > 0 ? rhs_scales->group_size : 1;
            spec_.block_size = rhs_scales->block_size;
        }
        return true;
    }

    constexpr bool readEpilogue(std::string_view product) {
        std::string_view d_tensors[kMaxDTensors] = {};
        int num_d_tensors = 0;
        values_[0] = product;
        int& count = spec_.num_epilogue_ops;
        ScaleOp of_d{}; // waits for the AddOp that takes its output
        for (; end_ < kMaxOps && at(signature_.ops, end_).index() != 0; ++end_) {
            const Op& op = at(signature_.ops, end_);
            if (std::holds_alternative<ScaleOp>(op)) {
                const auto& scale = std::get<ScaleOp>(op);
                const bool is_of_d = scale.in != values_[count] && of_d.out.empty();
                if (!checkScalar(scale, is_of_d ? "beta" : "alpha"))
                    return false;
                if (is_of_d) {
                    of_d = scale;
                    continue;
                }
            }
            if (count == kMaxEpilogueOps)
                return rules_.reject("too many epilogue operations", "at most ", kMaxEpilogueOps);
            std::optional<EpilogueOp> fused = epilogueOpOf(op);
            if (!fused)
                return rules_.reject("unsupported epilogue op: Gemm and Softmax cannot follow the "
                                     "GemmOp",
                                     "op ", end_);
            const Operands operands = operandsOf(op);
            // Add and Mul commute, so the running value may stand on either side.
            const bool swapped = readsDTensor(*fused) && operands.names[1] == values_[count];
            consumed_[count] = operands.names[swapped ? 1 : 0];
            if (readsDTensor(*fused)) {
                if (num_d_tensors == kMaxDTensors)
                    return rules_.reject("maximum 2 D tensors in an epilogue", "'",
                                         operands.names[1], "' is the third");
                std::string_view d = operands.names[swapped ? 0 : 1];
                if (fused == EpilogueOp::Add && d == of_d.out) {
                    fused = std::optional(EpilogueOp::AddScaled);
                    d = std::exchange(of_d, {}).in;
                }
                d_tensors[num_d_tensors++] = d;
            }
            at(spec_.epilogue_ops, count) = *fused;
            values_[++count] = operands.out();
        }
        if (!of_d.out.empty())
            return rules_.reject("a scaled D tensor must go to a later AddOp", "'", of_d.out, "'");
        addPhysical(values_[count]);
        for (int i = 0; i < num_d_tensors; ++i)
            addPhysical(d_tensors[i]);
        return true;
    }

    constexpr void copyAlgorithm(const GemmAlgorithm& algorithm) {
        spec_.block_tile = algorithm.block_tile;
        spec_.block_waves = algorithm.block_waves;
        spec_.wave_tile = algorithm.wave_tile;
        spec_.k_batch = algorithm.k_batch;
        spec_.pipeline = algorithm.pipeline;
        spec_.pipeline_scheduler = algorithm.pipeline_scheduler;
        spec_.tile_partitioner = algorithm.tile_partitioner;
        spec_.store_strategy = algorithm.store_strategy;
        spec_.pad_m = algorithm.pad_m;
        spec_.pad_n = algorithm.pad_n;
        spec_.pad_k = algorithm.pad_k;
        spec_.preshuffle_scales = algorithm.preshuffle_scales;
        spec_.lds_stages = algorithm.lds_stages;
    }

    constexpr bool nameTensors() {
        for (int i = 0; i < spec_.num_physical_tensors; ++i) {
            if (names_[i].size() >= sizeof(PhysicalTensor{}.name.data))
                return rules_.reject("FixedString: tensor name exceeds capacity of 15 characters",
                                     "'", names_[i], "'");
            at(spec_.physical_tensors, i).name = names_[i];
        }
        return true;
    }

    constexpr bool checkChain() const {
        const int count = spec_.num_epilogue_ops;
        for (int i = 0; i < count; ++i)
            if (consumed_[i] != values_[i])
                return rules_.reject("an epilogue op must consume its predecessor's output", "op ",
                                     i + 1, " reads '", consumed_[i], "', not '", values_[i], "'");
        for (int i = end_; i < kMaxOps; ++i)
            if (at(signature_.ops, i).index() != 0)
                return rules_.reject("an op after an empty op would be dropped", "op ", i);
        for (int slot = 3; slot < spec_.num_physical_tensors; ++slot)
            for (int i = 0; i <= count; ++i)
                if (names_[slot] == values_[i])
                    return rules_.reject("a D tensor or scale must be an input, not an op's output",
                                         "'", names_[slot], "'");
        return true;
    }

    constexpr bool checkQuantization() const {
        for (int i = 0; i < resolved_.num_tensors; ++i) {
            const ResolvedTensor& tensor = at(resolved_.tensors, i);
            if (!tensor.quantize)
                continue;
            bool only_operand = tensor.name == names_[0] || tensor.name == names_[1];
            for (int slot = 3; slot < spec_.num_physical_tensors; ++slot)
                only_operand = only_operand && tensor.name != names_[slot];
            if (!only_operand)
                return rules_.reject("Tensor.quantize applies only to the GemmOp's lhs and rhs",
                                     "'", tensor.name, "'");
            const ResolvedQuantization& scales = *tensor.quantize;
            if (!checkScales(tensor.dtype, scales.scale_dtype, scales.group_size, scales.block_size,
                             rules_))
                return false;
        }
        return true;
    }

    constexpr bool finishOperation() {
        if (!nameTensors() || !checkChain() || !checkQuantization())
            return false;
        if (spec_.grouped && spec_.groupOffsets().dtype != DataType::I32)
            return rules_.reject("group_offsets must be I32", spec_.groupOffsets().dtype);
        return checkOperation(spec_, rules_);
    }

    const Signature& signature_;
    GemmSpec& spec_;
    Rules rules_;
    ResolvedSignature resolved_{};
    int end_ = 1; ///< the first op that has not been read
    std::string_view names_[kMaxPhysicalTensors] = {};
    std::string_view values_[kMaxEpilogueOps + 1] = {}; ///< the product, then each op's output
    std::string_view consumed_[kMaxEpilogueOps] = {};   ///< each op's input other than its D tensor
};

} // namespace rocm_ck::detail::gemm
