// A GEMM in words: made from named fields, and described for the message of a miss.
#pragma once

#include <rocm_ck/ops/gemm/builder.hpp>
#include <rocm_ck/request_fields.hpp>

namespace rocm_ck::detail::gemm {

/// The op that takes the running value `in` to `out`.
constexpr Op opOf(EpilogueOp op, std::string_view in, std::string_view d, std::string_view out) {
    switch (op) {
    case EpilogueOp::AddScaled:
    case EpilogueOp::Add: return AddOp{in, d, out};
    case EpilogueOp::Mul: return MulOp{in, d, out};
    case EpilogueOp::Relu: return ReluOp{in, out};
    case EpilogueOp::FastGelu: return FastGeluOp{in, out};
    case EpilogueOp::Gelu: return GeluOp{in, out};
    case EpilogueOp::Silu: return SiluOp{in, out};
    case EpilogueOp::Swiglu: return SiluOp{in, out, true};
    case EpilogueOp::Scale: return ScaleOp{in, out, "alpha"};
    case EpilogueOp::Sigmoid: break;
    }
    return SigmoidOp{in, out};
}

inline std::optional<Quantization> scalesFrom(RequestFields& fields, std::string_view tensor,
                                              const std::array<const char*, 3>& names) {
    const Quantization scales{tensor, fields.get(names[0], DataType::FP32), fields.get(names[1], 0),
                              fields.get(names[2], 1)};
    return scales.group_size > 0 ? std::optional(scales) : std::nullopt;
}

/// It goes through a Signature, so that C gets exactly the operation that C++ would.
inline bool fromFields(RequestFields& fields, GemmSpec& spec, Rules rules) {
    Signature signature{.dtype = fields.get("dtype", DataType::FP16)};
    const DataType dtype = signature.dtype.value_or(DataType::FP16);
    signature.tensors[0] = {
        "A", fields.get("a_dtype", dtype), 0, fields.get("a_layout", Layout::Row),
        scalesFrom(fields, "A_scale", {"a_scale_dtype", "a_group_size", "a_block_size"})};
    signature.tensors[1] = {
        "B", fields.get("b_dtype", dtype), 0, fields.get("b_layout", Layout::Col),
        scalesFrom(fields, "B_scale", {"b_scale_dtype", "b_group_size", "b_block_size"})};
    if (fields.get("zero_points", false)) {
        std::optional<Quantization>& scales = signature.tensors[1].quantize;
        if (!scales)
            return rules.reject("zero_points requires b_group_size");
        scales->zero_points = true;
    }
    signature.scalars = {Scalar{"alpha"}, Scalar{"beta"}};
    const bool is_int8 = signature.tensors[0].dtype == DataType::I8;
    const DataType out = fields.get("c_dtype", is_int8 ? DataType::I32 : dtype);
    signature.tensors[2] = {"C", out, 0, fields.get("c_layout", Layout::Row)};
    const std::array d_dtypes = {fields.get("d0_dtype", out), fields.get("d1_dtype", out)};

    std::array<EpilogueOp, kMaxEpilogueOps> ops{};
    const std::size_t count = fields.getList("epilogue", ops);
    const auto valueAfter = [&](std::size_t done) {
        constexpr std::string_view kNames[] = {"v0", "v1", "v2", "v3"};
        return done == count ? "C" : kNames[done];
    };
    signature.ops[0] = GemmOp{"A", "B", valueAfter(0),
                              fields.get("acc_dtype", is_int8 ? DataType::I32 : DataType::FP32),
                              fields.get("grouped", false) ? "offsets" : ""};
    for (std::size_t i = 0, d_tensors = 0, next = 1; i < count; ++i) {
        std::string_view d = d_tensors == 0 ? "D0" : "D1";
        if (readsDTensor(ops[i]) && d_tensors == kMaxDTensors)
            return rules.reject("maximum 2 D tensors in an epilogue");
        if (readsDTensor(ops[i])) {
            signature.tensors[3 + d_tensors] = {d, d_dtypes[d_tensors], 2, Layout::Row};
            ++d_tensors;
        }
        if (ops[i] == EpilogueOp::AddScaled) {
            const std::string_view scaled = d_tensors == 1 ? "s0" : "s1";
            signature.ops[next++] = ScaleOp{std::exchange(d, scaled), scaled, "beta"};
        }
        signature.ops[next++] = opOf(ops[i], valueAfter(i), d, valueAfter(i + 1));
    }
    const bool weights = fields.get("preshuffled_weights", false);
    const bool scales = fields.get("preshuffled_scales", false);
    if (!fields.finish() || !Builder(signature, spec, rules).buildOperation())
        return false;
    spec.pipeline = weights ? Pipeline::Preshuffle : Pipeline::V1;
    spec.preshuffle_scales = scales;
    return true;
}

template <class Say>
constexpr void describeOperation(const GemmSpec& spec, Say say) {
    const auto sayTensor = [&](const char* key, const PhysicalTensor& tensor) {
        say(key, tensor.dtype, " ", tensor.layout);
    };
    sayTensor("A", spec.lhs());
    sayTensor("B", spec.rhs());
    sayTensor("C", spec.output());
    say("acc_dtype", spec.acc_dtype);
    Verdict ops;
    for (int i = 0, slot = 3; i < spec.num_epilogue_ops; ++i) {
        ops.append(i > 0 ? " " : "");
        ops.append(at(spec.epilogue_ops, i));
        if (!readsDTensor(at(spec.epilogue_ops, i)))
            continue;
        const PhysicalTensor& d = at(spec.physical_tensors, slot++);
        ops.append("(");
        ops.append(d.dtype);
        ops.append(d.layout == Layout::Row ? ")" : " Col)");
    }
    say("epilogue", ops ? "none" : ops.message());
    Verdict lhs_group;
    Verdict rhs_group;
    spec.lhs_group_size == kWholeDepth ? lhs_group.append("K")
                                       : lhs_group.append(spec.lhs_group_size);
    spec.group_size == kWholeDepth ? rhs_group.append("K") : rhs_group.append(spec.group_size);
    if (spec.lhs_group_size > 0)
        say("A_scale", spec.lhsScale().dtype, " per ", spec.lhs_block_size, "x",
            lhs_group.message());
    else
        say("A_scale", "none");
    if (spec.group_size > 0)
        say("B_scale", spec.scale().dtype, " per ", rhs_group.message(), "x", spec.block_size,
            spec.hasZeroPoints() ? " with zero points" : "");
    else
        say("B_scale", "none");
    say("grouped", spec.grouped);
    if (spec.pipeline == Pipeline::Preshuffle)
        say("preshuffled", spec.preshuffle_scales ? "both" : "weights");
    else
        say("preshuffled", spec.preshuffle_scales ? "scales" : "none");
}

} // namespace rocm_ck::detail::gemm
