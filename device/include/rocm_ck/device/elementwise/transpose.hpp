// Copies square tiles through LDS, reading along x's contiguous dimension and writing along y's.
#pragma once

#include <rocm_ck/device/elementwise/map.hpp>

namespace rocm_ck::device::elementwise {

template <ElementwiseSpec Spec>
class Transposition {
    static constexpr int kThreads = Spec.algorithm.workgroup_size;
    static constexpr int kEdge = Spec.algorithm.transpose_tile;
    static constexpr int kWidth = detail::elementwise::widthOf(Spec);
    static constexpr int kVectorsAcross = kEdge / kWidth;
    static constexpr int kDepth = kEdge * kVectorsAcross / kThreads;
    using Bits = Line<Spec.dtype>;
    using Element = typename Bits::Element;

    /// One tensor's view of a tile: `lines` lines, `pitch` apart, of `length` elements.
    struct Side {
        Bits first;
        long_index_t pitch;
        int lines;
        int length;

        ROCM_CK_DEVICE Bits line(int number) const {
            return {perLane(first.data) + number * pitch, first.step};
        }
        ROCM_CK_DEVICE bool takesVectors() const {
            return first.template fits<kWidth>() && (pitch | length) % kWidth == 0;
        }
    };

public:
    static constexpr int kLdsBytes = kEdge * kEdge * sizeof(Element);

    /// The grid is sized by elements. Partial tiles make more tiles than that, hence the loop.
    ROCM_CK_DEVICE static void run(const Parameters& args, char* lds) {
        const auto& x = args.tensors[kX];
        const auto& y = args.tensors[kY];
        const int read = args.read;
        const int written = args.written;
        auto* tile = reinterpret_cast<Element*>(lds);
#pragma nounroll
        for (auto number = static_cast<std::uint64_t>(blockIndex());; number += args.workgroups) {
            std::uint64_t rest = number;
            long_index_t from = 0;
            long_index_t to = 0;
            int read_length = 1;
            int written_length = 1;
#pragma nounroll
            for (int dimension = args.rank - 1; dimension >= 0; --dimension) {
                const bool tiled = dimension == read || dimension == written;
                const auto length = static_cast<unsigned>(args.lengths[dimension]);
                const unsigned count = tiled ? (length + kEdge - 1) / kEdge : length;
                const int place = static_cast<int>(rest % count) * (tiled ? kEdge : 1);
                rest /= count;
                from += place * x.strides[dimension];
                to += place * y.strides[dimension];
                const int left = smaller(kEdge, args.lengths[dimension] - place);
                read_length = dimension == read ? left : read_length;
                written_length = dimension == written ? left : written_length;
            }
            if (rest != 0)
                return;
            fill(tile, {Bits::of(x, from, x.strides[read]), x.strides[written], written_length,
                        read_length});
            barrier();
            drain(tile, {Bits::of(y, to, y.strides[written]), y.strides[read], read_length,
                         written_length});
            barrier();
        }
    }

private:
    /// Where element `index` of x's line `line` lies. The lines that neighbouring lanes gather
    /// from are kWidth apart, and the exclusive or moves them to different banks.
    ROCM_CK_DEVICE static unsigned placeOf(unsigned line, unsigned index) {
        return line * kEdge + (index ^ (line & ~(kWidth - 1U)));
    }

    /// Calls `visit(n, line, index)` for this thread's vectors of a whole tile.
    template <class Visit>
    ROCM_CK_DEVICE static void forEachVector(Visit visit) {
#pragma unroll
        for (int n = 0; n < kDepth; ++n)
            visit(n, threadIndex() / kVectorsAcross + n * (kThreads / kVectorsAcross),
                  threadIndex() % kVectorsAcross * kWidth);
    }

    template <class Visit>
    ROCM_CK_DEVICE static void forEachElement(const Side& side, Visit visit) {
#pragma nounroll
        for (int i = threadIndex(); i < side.lines * kEdge; i += kThreads)
            if (i % kEdge < side.length)
                visit(i / kEdge, i % kEdge);
    }

    ROCM_CK_DEVICE static void fill(Element* tile, const Side& x) {
        if (!x.takesVectors())
            return forEachElement(x, [&](int line, int index) ROCM_CK_DETAIL_INLINE {
                tile[placeOf(line, index)] = x.line(line).template load<1>(index)[0];
            });
        // Beyond a partial tile this loads its edge again, which needs no branch.
        Vector<Element, kWidth> vectors[kDepth];
        forEachVector([&](int n, int line, int index) ROCM_CK_DETAIL_INLINE {
            vectors[n] = x.line(smaller(line, x.lines - 1))
                             .template load<kWidth>(smaller(index, x.length - kWidth));
        });
        forEachVector([&](int n, int line, int index) ROCM_CK_DETAIL_INLINE {
            storeVector<kWidth>(tile + placeOf(line, index), vectors[n]);
        });
    }

    ROCM_CK_DEVICE static void drain(const Element* tile, const Side& y) {
        if (!y.takesVectors())
            return forEachElement(y, [&](int line, int index) ROCM_CK_DETAIL_INLINE {
                y.line(line).template store<1>(index, tile[placeOf(index, line)]);
            });
        forEachVector([&](int, int line, int index) ROCM_CK_DETAIL_INLINE {
            if (line >= y.lines || index >= y.length)
                return;
            const Element* column = tile + placeOf(index, line);
            Vector<Element, kWidth> vector;
#pragma unroll
            for (int i = 0; i < kWidth; ++i)
                vector[i] = column[i * kEdge];
            y.line(line).template store<kWidth>(index, vector);
        });
    }
};
} // namespace rocm_ck::device::elementwise
