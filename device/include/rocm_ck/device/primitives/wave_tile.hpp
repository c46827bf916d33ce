// Which lane of a wave holds what of one square matrix tile.
//
// A lane has a position x and a group g. It supplies a run of k from row x of lhs and from column x
// of rhs, and holds sums of row x; on sm_90 it does the same for x + 8. The hardware orders k in
// its own way, but the same way for both operands, so any run of k that both share gives the right
// sum.
#pragma once

#include <rocm_ck/device/primitives/convert.hpp>
#include <rocm_ck/device/primitives/vector.hpp>
#include <rocm_ck/matrix_instruction.hpp>

namespace rocm_ck::device {

/// `None` is plain arithmetic.
template <DataType Type>
inline constexpr TargetInfo::Matrix kMatrixKindFor =
    detail::hasMatrixInstruction(Type, kTargetInfo) ? kTargetInfo.matrix : TargetInfo::Matrix::None;

template <DataType Type>
using SumOf = std::conditional_t<Type == DataType::I8, int, float>;

template <TargetInfo::Matrix Kind, int Edge, int Lanes>
struct WaveTile {
    using enum TargetInfo::Matrix;
    static constexpr int kEdge = Edge;
    static constexpr int kLanes = Lanes;
    /// A lane's rows, which lie kRowStep apart, and its sums in each.
    static constexpr int kRows = Kind == Mma ? 2 : 1;
    static constexpr int kRowStep = Edge / kRows;
    static constexpr int kGroups = Lanes / kRowStep;
    static constexpr int kCols = Edge / kGroups;
    /// From a multiple of this, so many of a lane's columns are neighbours.
    static constexpr int kRun = Kind == Wmma11 ? 1 : 4 / kRows;
    /// Lanes that differ only in their group are multiples of this apart.
    static constexpr int kGroupStep = Kind == Mma ? 1 : Edge;
    /// On gfx11 both groups supply all of k.
    static constexpr int kSharesOfK = Kind == Wmma11 ? 1 : kGroups;

    /// AMD's builtins take vectors. Inline PTX can write only to plain variables.
    template <class Sum>
    using Sums = std::conditional_t<Kind == Mma || Kind == None, Sum[kRows * kCols],
                                    Vector<Sum, kRows * kCols>>;

    ROCM_CK_DEVICE static int positionOf(unsigned lane) {
        return static_cast<int>(Kind == Mma ? lane / kGroups : lane % Edge);
    }
    ROCM_CK_DEVICE static int groupOf(unsigned lane) {
        return static_cast<int>(lane / kGroupStep % kGroups);
    }

    /// The tile's column for column `j` of a lane.
    ROCM_CK_DEVICE static int colOf(int group, int j) {
        if constexpr (Kind == Mfma || Kind == Mma || Kind == Wmma11)
            return (j / kRun * kGroups + group) * kRun + j % kRun;
        else
            return kCols * group + j;
    }

    /// The place in Sums of a lane's row `i` and column `j`.
    static constexpr int indexOf(int i, int j) { return (j / kRun * kRows + i) * kRun + j % kRun; }
};

} // namespace rocm_ck::device
