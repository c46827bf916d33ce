// The loop over k of a matrix product, for any two sources and any pipeline.
#pragma once

#include <rocm_ck/device/primitives/block_product.hpp>
#include <rocm_ck/device/tile/buffered_loop.hpp>
#include <rocm_ck/device/tile/gather_waves.hpp>
#include <rocm_ck/device/tile/pipeline.hpp>

namespace rocm_ck::device::tile {

/// One side of a product: `Lines` rows of lhs or columns of rhs, taken `Depth` elements of k at a
/// time. A tile lies in LDS, as `Staged` elements, the way round that it lies in its source.
template <class TheSource, int Lines, int Depth, CopyOptions Options, bool AlongK = true,
          DataType Staged = TheSource::kType>
class Operand {
public:
    using Source = TheSource;
    using Tile = LdsTile<Staged, AlongK ? Lines : Depth, AlongK ? Depth : Lines>;
    using Buffered = BufferCopy<Source, Tile, Options.threads, AlongK>;
    static constexpr bool kCanBuffer =
        kIsTunedAmd && kIsStrided<Source> && kMatrixKindFor<Staged> != TargetInfo::Matrix::None &&
        Options.first_thread == 0 && Tile::kCols * dataTypeBits(Source::kType) % 128 == 0;

    /// The source begins at the first line, and at k = 0.
    ROCM_CK_DEVICE explicit Operand(const Source& source) : source_(source) {
        copy_.locateRows(source);
    }

    /// The tiles before this step are regular: whole along k, and made of aligned vectors.
    ROCM_CK_DEVICE int regularSteps() const {
        const int depth = AlongK ? source_.cols_left : source_.rows_left;
        return Copy::movesVectors(wholeAlongK(source_)) ? depth / Depth : 0;
    }

    template <bool IsRegular>
    ROCM_CK_DEVICE void load(char* lds, int step) {
        const Source source = sourceAt(step);
        copy_.template load<IsRegular>(tileAt(lds), IsRegular ? wholeAlongK(source) : source);
    }

    ROCM_CK_DEVICE void commit(char* lds) const { copy_.commit(tileAt(lds)); }

    /// Both at once, in a loop that takes few registers.
    ROCM_CK_DEVICE void copy(char* lds, int step) const {
        TileCopy<Source, Tile,
                 CopyOptions{.threads = Options.threads, .staging = Staging::None, .is_rare = true}>
            direct;
        direct.load(tileAt(lds), sourceAt(step));
        direct.commit(tileAt(lds));
    }

    ROCM_CK_DEVICE Source sourceAt(int step) const {
        return source_.shifted(AlongK ? 0 : step * Depth, AlongK ? step * Depth : 0);
    }

    ROCM_CK_DEVICE static Tile tileAt(char* lds) {
        return {reinterpret_cast<typename Tile::Element*>(lds)};
    }

    ROCM_CK_DEVICE static auto linesAt(char* lds) {
        if constexpr (AlongK)
            return tileAt(lds);
        else
            return tileAt(lds).transposed();
    }

private:
    using Copy = TileCopy<Source, Tile, Options>;

    ROCM_CK_DEVICE static Source wholeAlongK(Source source) {
        (AlongK ? source.cols_left : source.rows_left) = Depth;
        return source;
    }

    Source source_;
    Copy copy_;
};

/// Adds each step's product to the total. A family that scales its operands has one of its own.
template <class Product>
struct Multiplier {
    using Total = Product;
    static constexpr bool kIsAsync = Product::kIsAsync;
    static constexpr bool kOnlyMultiplies = true; ///< so a loop may order the products itself

    Total& total;

    template <class Lhs, class Rhs>
    ROCM_CK_DEVICE void add(Lhs lhs, Rhs rhs, int) {
        total.accumulate(lhs, rhs);
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {
        total.template wait<Pending>();
    }
};

struct LoopOptions {
    int stages = 1;
    bool prefetches = true; ///< with one stage: the next tiles wait in registers
    bool has_edges = true;  ///< the operands need bounds checks or alignment tests along k
};

template <class Lhs, class Rhs, class AnyMultiplier, LoopOptions Options>
class MainLoop {
public:
    using Total = typename AnyMultiplier::Total;
    static constexpr bool kIsAsync = AnyMultiplier::kIsAsync;
    static constexpr int kStageBytes = Lhs::Tile::kBytes + Rhs::Tile::kBytes;

private:
    static constexpr bool kUsesBuffers =
        Lhs::kCanBuffer && Rhs::kCanBuffer && Options.prefetches &&
        (Options.stages == 2 || (Options.stages == 1 && !kBarrierAwaitsLoads)) && !kIsAsync;

public:
    static constexpr int kLdsBytes = larger(Options.stages * kStageBytes, kGatherBytes<Total>);

    ROCM_CK_DEVICE MainLoop(const typename Lhs::Source& lhs, const typename Rhs::Source& rhs,
                            AnyMultiplier multiplier, char* lds)
        : lhs_(lhs), rhs_(rhs), multiplier_(multiplier), lds_(lds) {}

    /// Adds the steps from `begin` up to `end`. The total is then with the accumulator threads.
    ROCM_CK_DEVICE void run(int begin, int end) {
        const auto compute = [&](Counter step, Stage stage, auto... prefetch) {
            (prefetch(), ...);
            consume(step, stage);
            wait();
            barrier();
        };
        if constexpr (kUsesBuffers)
            BufferedLoop<Lhs, Rhs, AnyMultiplier, Options.stages>(lhs_, rhs_, lds_)
                .run(multiplier_, begin, end);
        else if constexpr (Options.stages > 1)
            Multistage<Options.stages, kIsAsync && Options.has_edges, MainLoop, MainLoop>(*this,
                                                                                          *this)
                .run(begin, end);
        else if constexpr (Options.prefetches)
            runPrefetching<1>(Counter{begin, end}, *this, compute);
        else
            runUnpipelined(Counter{begin, end}, *this, compute);
        gatherWaves(multiplier_.total, lds_);
    }

    // To its pipeline, it is both producer and consumer.

    ROCM_CK_DEVICE int regularSteps() const {
        return smaller(lhs_.regularSteps(), rhs_.regularSteps());
    }

    template <bool IsRegular = false>
    ROCM_CK_DEVICE void load(Counter step, Stage stage) {
        lhs_.template load<IsRegular>(lhsAt(stage), step.at);
        rhs_.template load<IsRegular>(rhsAt(stage), step.at);
    }

    ROCM_CK_DEVICE void commit(Stage stage) {
        lhs_.commit(lhsAt(stage));
        rhs_.commit(rhsAt(stage));
    }

    ROCM_CK_DEVICE void consume(Counter step, Stage stage) {
        multiplier_.add(Lhs::linesAt(lhsAt(stage)), Rhs::linesAt(rhsAt(stage)), step.at);
    }

    template <int Pending = 0>
    ROCM_CK_DEVICE void wait() {
        multiplier_.template wait<Pending>();
    }

private:
    ROCM_CK_DEVICE char* lhsAt(Stage stage) const { return lds_ + stage.offset; }
    ROCM_CK_DEVICE char* rhsAt(Stage stage) const { return lhsAt(stage) + Lhs::Tile::kBytes; }

    Lhs lhs_;
    Rhs rhs_;
    AnyMultiplier multiplier_;
    char* lds_;
};

} // namespace rocm_ck::device::tile
