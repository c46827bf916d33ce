// Products on AMD's matrix instructions, with the order of their reads from LDS spelled out. Left
// to itself the compiler works out addresses inside the loop, and waits for each read at once.
#pragma once

#include <rocm_ck/device/primitives/amdgpu_loop.hpp>
#include <rocm_ck/device/primitives/block_product.hpp>

namespace rocm_ck::device {

/// Reads one lane's fragments of an LdsTile: `Share` elements in every `StepDepth`, `Steps` times.
/// It keeps the few addresses from which all the others differ by constants.
template <class Tile, int Share, int StepDepth, int Steps>
class FragmentReader {
    using Element = typename Tile::Element;
    static constexpr int kPiece = smaller(Share, Tile::kChunk);
    static constexpr int kPieces = Share / kPiece;
    static constexpr int kPanelCols = Tile::kPanelBytes / sizeof(Element);
    static constexpr int kPeriod =
        kPanelCols % StepDepth == 0 ? smaller(Steps, kPanelCols / StepDepth) : Steps;

public:
    using Fragment = Vector<Element, Share>;

    ROCM_CK_DEVICE FragmentReader(Tile tile, int row, int k) {
        unrolled<kPeriod * kPieces>([&](int i) {
            at_[i] = pinned(tile.at(row, k + i / kPieces * StepDepth + i % kPieces * kPiece));
        });
    }

    /// For a tile that lies `bytes` after another with the same panels, at no cost in registers.
    template <class OtherTile, int OtherSteps>
    ROCM_CK_DEVICE
    FragmentReader(const FragmentReader<OtherTile, Share, StepDepth, OtherSteps>& other,
                   int bytes) {
        static_assert(OtherTile::kPanelBytes == Tile::kPanelBytes &&
                      sizeof other.at_ == sizeof at_);
        unrolled<kPeriod * kPieces>(
            [&](int i) { at_[i] = other.at_[i] + bytes / sizeof(Element); });
    }

    /// `rows_down` is a multiple of 8. Stage after stage, tiles follow each other in LDS.
    ROCM_CK_DEVICE Fragment read(int step, int rows_down, int stage = 0) const {
        const int offset = (step / kPeriod * Tile::kRows + rows_down) * kPanelCols +
                           stage * Tile::kRows * Tile::kCols;
        Vector<Element, kPiece> pieces[kPieces];
#pragma unroll
        for (int i = 0; i < kPieces; ++i)
            pieces[i] = loadVector<kPiece>(at_[step % kPeriod * kPieces + i] + offset);
        return __builtin_bit_cast(Fragment, pieces);
    }

private:
    template <class, int, int, int>
    friend class FragmentReader;

    const Element* at_[kPeriod * kPieces];
};

/// A FragmentReader for a tile whose rows are k. A lane reads `Lines` neighbours from each row, and
/// transposes them in registers. So its lines, which the product takes to be `Apart`, are really
/// side by side. k has an order of its own, in which groups of lanes do not meet in banks.
template <class Tile, int Share, int StepDepth, int Lines, int Apart>
class InterleavedReader {
    using Element = typename Tile::Element;
    static_assert(Tile::kPanelBytes == 128, "the swizzle must repeat after eight rows");
    static constexpr int kPeriod = Share == StepDepth ? 8 : 4;
    static constexpr int kPanelCols = Tile::kPanelBytes / sizeof(Element);

public:
    using Fragment = Vector<Element, Share>;

    ROCM_CK_DEVICE InterleavedReader(Tile tile, int first_line, int group) {
        const int first = Share == StepDepth ? 0 : group % 2 * 4 + group / 2 * 16;
        unrolled<kPeriod>([&](int i) { at_[i] = pinned(tile.at(first + i, first_line)); });
    }

    ROCM_CK_DEVICE Fragment read(int step, int rows_down, int stage = 0) const {
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < Share; ++i) {
            const int offset = (step * StepDepth + i / kPeriod * 8) * kPanelCols +
                               stage * Tile::kRows * Tile::kCols;
            fragment[i] = wholeRun(loadVector<Lines>(at_[i % kPeriod] + offset))[rows_down / Apart];
        }
        return fragment;
    }

private:
    const Element* at_[kPeriod];
};

/// An operand that never changes, and stays in registers. A lane has `Lines`, which are `Apart`.
template <class Element, int Share, int Steps, int Lines, int Apart>
struct HeldFragments {
    using Fragment = Vector<Element, Share>;

    Fragment fragments[Steps][Lines];

    /// Takes `source.read<Share>()` from a lane's first row and k on.
    template <class Source>
    ROCM_CK_DEVICE void take(Source source, int row, int k) {
        unrolled<Steps * Lines>([&](int i) {
            fragments[i / Lines][i % Lines] = wholeRun(source.template read<Share>(
                row + i % Lines * Apart, k + i / Lines * (Source::kCols / Steps)));
        });
    }

    ROCM_CK_DEVICE Fragment read(int step, int rows_down, int = 0) const {
        return fragments[step][rows_down / Apart];
    }
};

/// How a BlockProduct divides into fragments, of 16 bytes where it can.
template <class Product>
struct Fragments;

template <DataType LhsType, DataType RhsType, Dim3 Block, Dim3 Waves, Dim3 Shape, int Lanes>
struct Fragments<BlockProduct<LhsType, RhsType, Block, Waves, Shape, Lanes>> {
    using Product = BlockProduct<LhsType, RhsType, Block, Waves, Shape, Lanes>;
    using Tile = WaveTile<kMatrixKindFor<LhsType>, Shape.m, Lanes>;
    using Instruction = AmdMatrixInstruction<LhsType, RhsType, Shape.m, Shape.k, Lanes>;
    static constexpr int kStepDepth =
        larger(Shape.k, smaller(16 / sizeof(Stored<LhsType>) * Tile::kSharesOfK,
                                Product::kWaveDepth & -Product::kWaveDepth));
    static constexpr int kShare = kStepDepth / Tile::kSharesOfK;
    static constexpr int kSteps = Product::kWaveDepth / kStepDepth;
    template <class Operand>
    using Reader = FragmentReader<Operand, kShare, kStepDepth, kSteps>;

    using HeldLhs =
        HeldFragments<Stored<LhsType>, kShare, kSteps, Product::kBands, Product::kBandRows>;
    using HeldRhs = HeldFragments<Stored<RhsType>, kShare, kSteps, Product::kTiles, Tile::kEdge>;

    /// Where this lane's first fragment begins.
    ROCM_CK_DEVICE static int firstK(const Product& product) {
        return product.wave().k * Product::kWaveDepth + product.group() % Tile::kSharesOfK * kShare;
    }

    template <class Operand>
    ROCM_CK_DEVICE static Reader<Operand> ofLhs(const Product& product, Operand lhs) {
        return {lhs, product.row(0), firstK(product)};
    }
    template <class Operand>
    ROCM_CK_DEVICE static Reader<Operand> ofRhs(const Product& product, Operand rhs) {
        return {rhs, product.wave().n * Product::kWaveCols + product.position(), firstK(product)};
    }

    /// How many reads run ahead of the products.
    static constexpr int kAhead = kShare * sizeof(Stored<LhsType>) > 16 ? 1 : 2;

    /// Adds one stage of both operands, and calls `midway()` among the products.
    template <class Lhs, class Rhs, class Midway>
    ROCM_CK_DEVICE static void accumulate(Product& product, const Lhs& lhs, const Rhs& rhs,
                                          int stage, Midway midway) {
        constexpr int kBands = Product::kBands;
        constexpr int kTurns = kSteps * kBands;
        typename Lhs::Fragment rows[kTurns];
        typename Rhs::Fragment cols[Product::kTiles];
        const auto readRow = [&](int turn) __attribute__((always_inline)) {
            if (turn < kTurns)
                rows[turn] = lhs.read(turn / kBands, turn % kBands * Product::kBandRows, stage);
        };
        const auto readCols = [&](int step) __attribute__((always_inline)) {
#pragma unroll
            for (int n = 0; n < Product::kTiles; ++n)
                cols[n] = rhs.read(step, n * Tile::kEdge, stage);
        };
        readRow(0);
        readCols(0);
        if constexpr (kAhead == 2)
            readRow(1);
        unrolled<kTurns>([&](auto turn) {
            readRow(turn + kAhead);
            schedulingBarrier();
            unrolled<kParts>([&](auto part) {
#pragma unroll
                for (int n = 0; n < Product::kTiles; ++n)
                    multiply<part>(rows[turn], cols[n], product.tile(turn % kBands, n));
            });
            if constexpr ((turn + 1) % kBands == 0 && turn + 1 < kTurns)
                readCols((turn + 1) / kBands);
            if constexpr (turn == (kTurns - 1) / 2) [[clang::always_inline]]
                midway();
        });
    }

    /// The same for a product of one band, whose lhs is in registers: `lhs(step)` gives it.
    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE static void accumulate(Product& product, Lhs lhs, const Rhs& rhs) {
        static_assert(Product::kBands == 1, "each wave has one band of rows");
        constexpr int kTiles = Product::kTiles;
        constexpr int kTurns = kSteps * kTiles;
        typename Rhs::Fragment cols[kTurns];
        typename Rhs::Fragment row;
#pragma unroll
        for (int turn = -kAhead; turn < kTurns; ++turn) {
            if (const int next = turn + kAhead; next < kTurns)
                cols[next] = rhs.read(next / kTiles, next % kTiles * Tile::kEdge);
            if (turn < 0)
                continue;
            if (turn % kTiles == 0) [[clang::always_inline]]
                row = lhs(turn / kTiles);
            schedulingBarrier<Crossing::Arithmetic>();
            unrolled<kParts>([&](auto part) {
                multiply<part>(row, cols[turn], product.tile(0, turn % kTiles));
            });
        }
    }

private:
    /// The instructions that a pair of fragments takes.
    static constexpr int kParts = kShare / Instruction::kRun;

    template <int Part, class Fragment, class Sums>
    ROCM_CK_DEVICE static void multiply(Fragment lhs, Fragment rhs, Sums& sums) {
        constexpr int kRun = Instruction::kRun;
        using Run = decltype(slice<0, kRun>(lhs));
        const Run a[] = {slice<Part * kRun, kRun>(lhs)};
        const Run b[] = {slice<Part * kRun, kRun>(rhs)};
        Instruction::multiply(a, b, sums);
    }
};

} // namespace rocm_ck::device
