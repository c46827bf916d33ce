// The sources and the writer of a contraction. `Rank` is the most modes that a group has.
#pragma once

#include <rocm_ck/device/tile/indexed_source.hpp>
#include <rocm_ck/ops/contraction/gemm_multi_abd_spec.hpp>

namespace rocm_ck::device::contraction {

using namespace detail::contraction;

template <std::size_t Rank, Tensors Tensor, Groups Group>
ROCM_CK_DEVICE detail::Modes<Rank> modesOf(const Parameters& args) {
    const auto& strides = args.tensors[Tensor].strides[Group];
    if constexpr (Rank == 1)
        return {args.groups[Group].size, {}, {strides.back()}};
    else
        return {args.groups[Group].size, args.groups[Group].inner, strides};
}

template <DataType Type, std::size_t Rank, Tensors Tensor>
ROCM_CK_DEVICE Stored<Type>* matrixOf(const Parameters& args, int batch) {
    return perLane(static_cast<Stored<Type>*>(const_cast<void*>(args.tensors[Tensor].ptr)) +
                   modesOf<Rank, Tensor, kBatch>(args).offsetOf(batch));
}

template <DataType Type, std::size_t Rank, Tensors Tensor, bool AlongK>
ROCM_CK_DEVICE tile::StridedSource<Type, Rank, Rank> operandOf(const Parameters& args, int batch) {
    constexpr auto kSides = sidesOf(Tensor, AlongK);
    return {matrixOf<Type, Rank, Tensor>(args, batch), modesOf<Rank, Tensor, kSides.second>(args),
            modesOf<Rank, Tensor, kSides.first>(args), args.has_vectors[Tensor]};
}

template <DataType Type, DataType ValueType>
struct ScaledAndShifted {
    tile::Term<ValueType> value;
    tile::Term<Type> scale, shift;

    template <int Count>
    ROCM_CK_DEVICE Vector<float, Count> read(int row, int col) const {
        return value.template read<Count>(row, col, 0) * scale.template read<Count>(row, col, 1) +
               shift.template read<Count>(row, col, 0);
    }
};

template <DataType Type, DataType ValueType, Tensors Tensor, bool AlongK>
ROCM_CK_DEVICE tile::CombinedSource<Type, ScaledAndShifted<Type, ValueType>>
combinedOperandOf(const MultiAbdParameters& args, int batch) {
    const auto plain = operandOf<ValueType, 1, Tensor, AlongK>(args, batch);
    const auto termOf = [&](const StridedView<3>& term) __attribute__((always_inline)) {
        const auto* first = static_cast<const Stored<Type>*>(term.ptr);
        return tile::Term<Type>{first != nullptr ? first + batch * term.strides[0] : nullptr,
                                term.strides[AlongK ? 1 : 2], term.strides[AlongK ? 2 : 1]};
    };
    return {{{plain.first, plain.rows.strides[0], plain.cols.strides[0]},
             termOf(args.terms[2 * Tensor]),
             termOf(args.terms[2 * Tensor + 1])},
            plain.rows.size,
            plain.cols.size,
            plain.has_vectors};
}

/// One tile of c, for the epilogues of the tile engine. See tile/writer.hpp.
template <DataType Type, std::size_t Rank>
struct OutputWriter {
    using Out = Stored<Type>;
    static constexpr bool kRowMajor = true, kPadInner = true, kHasOps = true, kHasExtras = true;

    template <int Count>
    struct Extras {
        float alpha;
        Vector<float, Count> addend, factor;
    };

    const Parameters& args;
    int batch, first_row, row_end, first_col, col_end;

    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return first_row + row < row_end && first_col + col < col_end;
    }
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return args.has_vectors[kC] && isInside(row, col);
    }
    ROCM_CK_DEVICE static bool takesAllRuns() { return false; }
    ROCM_CK_DEVICE static bool hasOnlyBiases() { return false; }

    /// With a beta of 0 the addend is not read, as in BLAS.
    ROCM_CK_DEVICE bool hasAddend() const {
        return args.tensors[kAddend].ptr != nullptr && args.beta != 0;
    }
    ROCM_CK_DEVICE bool hasFactor() const { return args.tensors[kFactor].ptr != nullptr; }

    template <int Count>
    ROCM_CK_DEVICE Extras<Count> loadExtras(int row, int col) const {
        Extras<Count> extras{args.alpha, Vector<float, Count>(0), Vector<float, Count>(1)};
        if (hasAddend())
            extras.addend =
                args.beta * widenVector<Type>(loadVector<Count>(addressOf<kAddend>(row, col)));
        if (hasFactor())
            extras.factor = widenVector<Type>(loadVector<Count>(addressOf<kFactor>(row, col)));
        return extras;
    }

    template <int Count>
    ROCM_CK_DEVICE static Vector<Out, Count> finish(Vector<float, Count> sums,
                                                    const Extras<Count>& extras) {
        return narrowVector<Type>((extras.alpha * sums + extras.addend) * extras.factor);
    }

    template <int Count>
    ROCM_CK_DEVICE void store(int row, int col, Vector<Out, Count> run) const {
        storeVector<Count>(addressOf<kC>(row, col), run);
    }

    template <Tensors Tensor>
    ROCM_CK_DEVICE Out* addressOf(int row, int col) const {
        return matrixOf<Type, Rank, Tensor>(args, batch) +
               modesOf<Rank, Tensor, kN>(args).offsetOf(first_col + col) +
               modesOf<Rank, Tensor, kM>(args).offsetOf(first_row + row);
    }
};

} // namespace rocm_ck::device::contraction
