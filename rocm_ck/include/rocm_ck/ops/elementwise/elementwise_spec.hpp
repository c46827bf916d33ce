// y = op(x) or op(x, other), on tensors of one shape and any strides. A stride of 0 broadcasts an
// input; Copy between different strides permutes or transposes, and between dtypes it casts.
#pragma once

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

struct Parameters {
    std::array<StridedView<kMaxRank>, kOther + 1> tensors;
    Shape lengths;
    long_index_t elements;
    float scale;
    int rank;
    int workgroups;
    // A map leaves the last dimensions out of `rank`, as far as they have no gaps in any tensor.
    bool takes_vectors;
    long_index_t run; ///< their elements
    // The dimensions along which a transposition reads and writes.
    int read, written;
};

inline void lowerMap(const ElementwiseSpec& spec, Parameters& out) {
    const std::span tensors(out.tensors.data(), isBinary(spec.op) ? 3 : 2);
    for (out.run = 1; out.rank > 0; out.run *= at(out.lengths, --out.rank)) {
        bool joins = true;
        for (const StridedView<kMaxRank>& tensor : tensors)
            joins &= at(tensor.strides, out.rank - 1) == out.run;
        if (!joins && at(out.lengths, out.rank - 1) > 1)
            break;
    }
    const int width = widthOf(spec);
    long_index_t steps = out.rank > 0 ? out.run : 0;
    // Vectors are numbered in 32 bits, which is much quicker to divide.
    out.takes_vectors = out.elements < (long_index_t{width} << 32);
    for (const StridedView<kMaxRank>& tensor : tensors) {
        const DataType dtype = &tensor == &out.tensors[kY] ? spec.out_dtype : spec.dtype;
        const auto vector_bytes =
            static_cast<std::uintptr_t>(width) * static_cast<unsigned>(streaming::bytesOf(dtype));
        out.takes_vectors &=
            (reinterpret_cast<std::uintptr_t>(tensor.ptr) & (vector_bytes - 1)) == 0;
        for (int i = 0; i < out.rank; ++i)
            steps |= at(out.lengths, i) > 1 ? at(tensor.strides, i) : 0;
    }
    out.takes_vectors &= (steps & (width - 1)) == 0;
}

/// Any two different dimensions are correct. With rank 1, `read` is one past the last.
inline void lowerTransposition(const Args& args, Parameters& out) {
    out.read = contiguousDimension(args.tensors[kX], out.rank);
    out.written = contiguousDimension(args.tensors[kY], out.rank);
    if (out.written < 0)
        out.written = out.rank - 1;
    if (out.read < 0 || out.read == out.written)
        out.read = out.written == 0 ? 1 : out.written - 1;
}

} // namespace detail::elementwise

template <>
struct Family<ElementwiseSpec> : DeclaredFamily<ElementwiseSpec> {
    using Spec = ElementwiseSpec;
    using Problem = ElementwiseProblem;
    static constexpr std::string_view name = "elementwise";
    static constexpr std::string_view spec_type = "ElementwiseSpec";
    static constexpr int contract = 2;
    static constexpr int args_contract = 1;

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

    static bool fromFields(RequestFields& fields, Spec& spec, Rules rules) {
        const DataType dtype = fields.get("dtype", DataType::FP16);
        spec = build({dtype, fields.get("op", ElementwiseOp::Copy), fields.get("out_dtype", dtype)},
                     {});
        return fields.finish() && check(spec, GpuTarget::cpu, rules);
    }

    static constexpr FamilyTable table(const Spec& spec) {
        using namespace detail::elementwise;
        FamilyTable table;
        table.size("elements", {1 << 14, 1 << 24}, {1000, 10000});
        // Lengths alone cannot tell an empty last dimension from an absent one.
        table.anyRank(kRank, "rank");
        TensorEntry& x = table.input(kX, "x", spec.dtype, {}).inPlace();
        TensorEntry& y = table.output(kY, "y", spec.out_dtype, {}).inPlace();
        if (movesBits(spec)) {
            x.ofAnyDtype();
            y.ofAnyDtype();
        }
        if (isBinary(spec.op))
            table.input(kOther, "other", spec.dtype, {}).inPlace();
        if (spec.op == ElementwiseOp::Scale)
            table.scalar(kScale, "scale", DataType::FP32);
        return table;
    }

    static bool refine(const Spec&, const Args& args, Problem& problem, Rules) {
        using namespace detail::elementwise;
        const int rank = args.scalars[kRank].i32;
        problem.transposed = contiguousDimension(args.tensors[kX], rank) !=
                             contiguousDimension(args.tensors[kY], rank);
        return true;
    }

    static auto lower(const Spec& spec, const Args& args, const Problem& problem,
                      const LaunchPlan& plan) {
        using namespace detail::elementwise;
        Parameters out{};
        for (std::size_t slot = 0; slot < out.tensors.size(); ++slot)
            out.tensors[slot] = viewOf<kMaxRank>(args.tensors[slot]);
        out.lengths = args.tensors[kX].lengths;
        out.elements = problem.elements;
        out.scale = args.scalars[kScale].f32;
        out.rank = args.scalars[kRank].i32;
        out.workgroups = static_cast<int>(plan.grids[0].x);
        if (spec.algorithm.transpose_tile != 0)
            lowerTransposition(args, out);
        else
            lowerMap(spec, out);
        return out;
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
