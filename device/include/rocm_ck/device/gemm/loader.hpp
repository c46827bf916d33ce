// Moves tiles of one GEMM operand from global memory, through registers, into LDS.
#pragma once

#include <rocm_ck/args.hpp>
#include <rocm_ck/device/primitives.hpp>

namespace rocm_ck::device::gemm {

/// Both operands are seen as rows along k: the rows of lhs, and the columns of rhs.
struct OperandTraits {
    DataType dtype;
    bool k_is_contiguous;
    bool pad_rows;
    bool pad_k;
    int threads;
};

template <OperandTraits Operand, class Tile>
class Loader {
    using Element = Stored<Operand.dtype>;
    // "Inner" is the dimension that is contiguous in global memory.
    static constexpr bool kAlongK = Operand.k_is_contiguous;
    static constexpr int kInner = kAlongK ? Tile::kDepth : Tile::kRows;
    static constexpr int kOuter = kAlongK ? Tile::kRows : Tile::kDepth;
    static constexpr bool kPadInner = kAlongK ? Operand.pad_k : Operand.pad_rows;
    static constexpr bool kPadOuter = kAlongK ? Operand.pad_rows : Operand.pad_k;
    static constexpr int kLength = vectorLength<Element>(kInner);
    static constexpr unsigned kVectorsPerLine = kInner / kLength;
    static constexpr int kVectors = kVectorsPerLine * kOuter;
    static constexpr int kVectorsPerThread = (kVectors + Operand.threads - 1) / Operand.threads;
    using Run = Vector<Element, kLength>;

public:
    /// `stride` is the leading dimension. The tile's rows start at `first_row` of `rows`.
    ROCM_CK_DEVICE Loader(const Element* matrix, long_index_t stride, int first_row, int rows,
                          int depth)
        : origin_(matrix + (kAlongK ? first_row * stride : first_row)), stride_(stride),
          rows_left_(rows - first_row), depth_(depth),
          aligned_((reinterpret_cast<std::uintptr_t>(matrix) | stride * sizeof(Element)) %
                       sizeof(Run) ==
                   0) {}

    /// Reads the tile that starts at `k`. What lies outside the matrix reads as zero.
    ROCM_CK_DEVICE void fetch(int k) {
        const Element* tile = origin_ + (kAlongK ? k : k * stride_);
        const int inner_left = kAlongK ? depth_ - k : rows_left_;
        const int outer_left = kAlongK ? rows_left_ : depth_ - k;
        forEachOwnVector([&](auto slot, int outer, int inner) __attribute__((always_inline)) {
            const Element* from = tile + outer * stride_ + inner;
            Run run = {};
            if (!kPadOuter || outer < outer_left) {
                if (!kPadInner || (aligned_ && inner + kLength <= inner_left))
                    run = loadVector<kLength>(from);
                else
                    unrolled<kLength>([&](auto i) {
                        if (inner + i < inner_left)
                            run[int{i}] = from[i];
                    });
            }
            fetched_[slot] = run;
        });
    }

    ROCM_CK_DEVICE void stage(Tile tile) const {
        forEachOwnVector([&](auto slot, int outer, int inner) __attribute__((always_inline)) {
            const Run run = fetched_[slot];
            if constexpr (kAlongK && Tile::kType == Operand.dtype)
                storeVector<kLength>(tile.at(outer, inner), run);
            else
                unrolled<kLength>([&](auto i) {
                    *(kAlongK ? tile.at(outer, inner + i) : tile.at(inner + i, outer)) =
                        staged(run[int{i}]);
                });
        });
    }

private:
    ROCM_CK_DEVICE static typename Tile::Element staged(Element element) {
        if constexpr (Tile::kType == Operand.dtype)
            return element;
        else
            return narrow<Tile::kType>(widen<Operand.dtype>(element)); // exact
    }

    template <class Visit>
    ROCM_CK_DEVICE static void forEachOwnVector(Visit&& visit) {
        unrolled<kVectorsPerThread>([&](auto slot) {
            const auto vector = static_cast<unsigned>(slot * Operand.threads + threadIndex());
            if (kVectors % Operand.threads == 0 || vector < kVectors)
                visit(slot, static_cast<int>(vector / kVectorsPerLine),
                      static_cast<int>(vector % kVectorsPerLine * kLength));
        });
    }

    const Element* origin_;
    long_index_t stride_;
    int rows_left_;
    int depth_;
    bool aligned_;
    Run fetched_[kVectorsPerThread] = {};
};

} // namespace rocm_ck::device::gemm
