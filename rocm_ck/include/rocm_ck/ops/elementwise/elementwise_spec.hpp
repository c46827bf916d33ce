// y = op(x) or op(x, other), on tensors of one shape and any strides. A stride of 0 broadcasts an
// input; Copy between different strides permutes or transposes, and between dtypes it casts.
#pragma once

#include <rocm_ck/ops/streaming/launch_checks.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>

#include <optional>

namespace rocm_ck {

/// The activations are those of ops.hpp. Append only.
enum class ElementwiseOp : std::uint8_t {
    Copy,
    Scale, ///< x times the scalar `scale`
    Relu,
    Gelu,
    FastGelu,
    Silu,
    Sigmoid,
    Add,
    Mul,
    SiluMul, ///< silu(x) times other: the gate of SwiGLU
};

constexpr const char* enumName(ElementwiseOp op) {
    return detail::spelling(op, {"Copy", "Scale", "Relu", "Gelu", "FastGelu", "Silu", "Sigmoid",
                                 "Add", "Mul", "SiluMul"});
}

struct ElementwiseAlgorithm {
    int workgroup_size = 256;
    int vectors = 4; ///< of 16 bytes, that a thread loads at a time
    /// If not 0, a Copy passes square tiles of this edge through LDS, and ignores `vectors`. That
    /// is fast where x and y are contiguous in different dimensions.
    int transpose_tile = 0;

    constexpr bool operator==(const ElementwiseAlgorithm&) const = default;
};

struct ElementwiseSpec {
    ElementwiseOp op;
    DataType dtype;
    DataType out_dtype;
    ElementwiseAlgorithm algorithm;

    constexpr bool operator==(const ElementwiseSpec&) const = default;
};

struct ElementwiseSignature {
    using Spec = ElementwiseSpec;
    using Algorithm = ElementwiseAlgorithm;

    DataType dtype;
    ElementwiseOp op = ElementwiseOp::Copy;
    std::optional<DataType> out_dtype = std::nullopt; ///< by default, dtype
};

struct ElementwiseProblem {
    long_index_t elements = 0;
    /// 1 if x and y are contiguous in different dimensions; this only ranks kernels.
    long_index_t transposed = 0;
};

namespace detail::elementwise {

enum ElementwiseSlot { kX, kY, kOther };
enum ElementwiseScalar { kRank, kScale };

inline constexpr long_index_t kMaxElements = long_index_t{1} << 40;

constexpr bool isBinary(ElementwiseOp op) {
    return op == ElementwiseOp::Add || op == ElementwiseOp::Mul || op == ElementwiseOp::SiluMul;
}

constexpr bool movesBits(const ElementwiseSpec& spec) {
    return spec.op == ElementwiseOp::Copy && spec.dtype == spec.out_dtype;
}

/// So that one kernel copies all dtypes of a size.
constexpr DataType bitsOf(DataType dtype) {
    for (const DataType plain : {DataType::U8, DataType::U16, DataType::U32, DataType::U64})
        if (dataTypeBits(plain) == dataTypeBits(dtype))
            return plain;
    return dtype;
}

constexpr bool fitsFloat(DataType dtype) {
    return streaming::isWideFloat(dtype) || isFnuz(dtype) || isOcp(dtype) ||
           dtype == DataType::I8 || dtype == DataType::U8;
}

/// The elements of a vector: 16 bytes of the wider dtype.
constexpr int widthOf(const ElementwiseSpec& spec) {
    return streaming::vectorWidth(
        dataTypeBits(spec.dtype) > dataTypeBits(spec.out_dtype) ? spec.dtype : spec.out_dtype);
}

constexpr int elementsPerWorkgroup(const ElementwiseSpec& spec) {
    const auto& [threads, vectors, tile] = spec.algorithm;
    return tile != 0 ? tile * tile : threads * vectors * widthOf(spec);
}

/// The last dimension with a stride of 1 and more than one element, or -1.
constexpr int contiguousDimension(const TensorArg& tensor, int rank) {
    int dimension = rank - 1;
    while (dimension >= 0 &&
           (at(tensor.strides, dimension) != 1 || at(tensor.lengths, dimension) == 1))
        --dimension;
    return dimension;
}

} // namespace detail::elementwise

template <>
struct Family<ElementwiseSpec> {
    using Spec = ElementwiseSpec;
    using Problem = ElementwiseProblem;
    static constexpr std::string_view name = "elementwise";
    static constexpr std::string_view spec_type = "ElementwiseSpec";
    static constexpr int contract = 1;

    template <class Visit>
    static constexpr void fields(Spec& spec, Visit visit) {
        visit(Role::What, 1, "op", spec.op);
        visit(Role::What, 2, "dtype", spec.dtype);
        visit(Role::What, 3, "out_dtype", spec.out_dtype);
        visit(Role::How, 4, "workgroup_size", spec.algorithm.workgroup_size);
        visit(Role::How, 5, "vectors", spec.algorithm.vectors);
        visit(Role::How, 6, "transpose_tile", spec.algorithm.transpose_tile);
    }

    static constexpr Spec build(const ElementwiseSignature& what, const ElementwiseAlgorithm& how) {
        Spec spec{what.op, what.dtype, what.out_dtype.value_or(what.dtype), how};
        if (detail::elementwise::movesBits(spec))
            spec.dtype = spec.out_dtype = detail::elementwise::bitsOf(spec.dtype);
        return spec;
    }

    static constexpr bool check(const Spec& spec, GpuTarget, Rules rules) {
        using namespace detail::elementwise;
        using namespace detail::streaming;
        const auto& [threads, vectors, tile] = spec.algorithm;
        if (!checkOp(spec.op, rules) || !checkWorkgroup(threads, vectors, rules))
            return false;
        if (!movesBits(spec)) {
            if (!fitsFloat(spec.dtype) || !fitsFloat(spec.out_dtype))
                return rules.reject("casts and arithmetic go through FP32, so they take FP32, "
                                    "FP16, BF16, fp8, bf8, I8 and U8",
                                    spec.dtype, " to ", spec.out_dtype);
            return tile == 0 || rules.reject("transpose_tile is only for a Copy without a cast");
        }
        if (dataTypeBits(spec.dtype) < 8 || spec.dtype != bitsOf(spec.dtype))
            return rules.reject("a Copy moves whole bytes, as U8, U16, U32 or U64", spec.dtype);
        if (tile != 0 && !isPowerOfTwo(tile, 16, 128))
            return rules.reject("transpose_tile must be 0, 16, 32, 64 or 128", tile);
        const int round = threads * widthOf(spec);
        return tile == 0 ||
               (tile * tile >= round && tile * tile <= kMaxVectors * round &&
                tile * tile * bytesOf(spec.dtype) <= 32768) ||
               rules.reject("a tile must give each thread 1 to 8 vectors, and fit 32 KiB", tile,
                            "x", tile, " of ", spec.dtype, " for ", threads, " threads");
    }

    static constexpr Slots slots(const Spec& spec) {
        using namespace detail::elementwise;
        using namespace detail::streaming;
        Slots result;
        addTensor(result, kX, "x", spec.dtype);
        addTensor(result, kY, "y", spec.out_dtype);
        if (isBinary(spec.op))
            addTensor(result, kOther, "other", spec.dtype);
        // Lengths alone cannot tell an empty last dimension from an absent one.
        addScalar(result, "rank", DataType::I32);
        if (spec.op == ElementwiseOp::Scale)
            addScalar(result, "scale", DataType::FP32);
        return result;
    }

    static bool readProblem(const Spec& spec, const Args& args, Problem& problem, Rules rules) {
        using namespace detail::elementwise;
        const int rank = args.scalars[kRank].i32;
        if (rank < 1 || rank > kMaxRank)
            return rules.reject("rank must be from 1 to 6", rank);
        const detail::streaming::TensorChecks is(args, rules);
        const Shape& shape = args.tensors[kX].lengths;
        if (!is.unbatched() || !is.input(kX, "x", spec.dtype, rank, shape) ||
            !is.output(kY, "y", spec.out_dtype, rank, shape) ||
            (isBinary(spec.op) && !is.input(kOther, "other", spec.dtype, rank, shape)))
            return false;
        double elements = 1;
        for (int i = 0; i < rank; ++i)
            elements *= detail::at(shape, i);
        if (elements > static_cast<double>(kMaxElements))
            return rules.reject("a tensor has more than 2^40 elements",
                                detail::streaming::ShapeText{shape, rank});
        problem = {static_cast<long_index_t>(elements),
                   contiguousDimension(args.tensors[kX], rank) !=
                       contiguousDimension(args.tensors[kY], rank)};
        return true;
    }

    static constexpr bool canRun(const Spec& spec, const Problem& problem, Rules rules) {
        if (problem.elements < 0 || problem.elements > detail::elementwise::kMaxElements)
            return rules.reject("elements must be from 0 to 2^40", problem.elements);
        return checkGrid(workgroups(spec, problem), 1, 1, spec.algorithm.workgroup_size, rules);
    }

    static constexpr LaunchPlan plan(const Spec& spec, const Problem& problem, int) {
        return detail::streaming::onePass(workgroups(spec, problem));
    }

    static constexpr double cost(const Spec& spec, const Problem& problem, const TargetInfo&) {
        return (spec.algorithm.transpose_tile != 0) == (problem.transposed != 0) ? 1 : 16;
    }

private:
    static constexpr long_index_t workgroups(const Spec& spec, const Problem& problem) {
        return detail::ceilDiv(problem.elements, detail::elementwise::elementsPerWorkgroup(spec));
    }
};

} // namespace rocm_ck
