// Stores dw. Where workgroups split its sums, they save their parts, and a second step adds those
// in a fixed order.
#pragma once

#include <rocm_ck/device/conv/tiles.hpp>

namespace rocm_ck::device::conv {

/// The steps that a slice of the weights' gradient takes.
struct StepRange {
    int begin;
    int end;
};

ROCM_CK_DEVICE StepRange stepsOfSlice(const Parameters& args, int slice) {
    return {tile::shareStart(args.steps, args.slices, slice),
            tile::shareStart(args.steps, args.slices, slice + 1)};
}

/// As a matrix with a row for each output channel of all groups, and a column for each tap and
/// padded channel.
template <DataType Type>
struct WeightGradient {
    const Parameters& args;

    ROCM_CK_DEVICE int rows() const { return args.groups * args.feature_channels; }
    ROCM_CK_DEVICE int cols() const { return args.windows.taps() * args.padded_channels.value; }

    ROCM_CK_DEVICE float* partial(int slice, int row, int col) const {
        return perLane(args.partials) +
               ((long_index_t{slice} * rows() + row) * args.partial_cols + col);
    }

    /// From a multiple of `Count`, which is 1 or 4. What is padding is left out.
    template <int Count>
    ROCM_CK_DEVICE void store(int row, int col, Vector<float, Count> sums) const {
        const detail::Modes<4> patch = patchOf(args, Phase{args.windows}, args.padded_channels);
        Stored<Type>* to = elementsOf<Type>(args.filter) + row * args.filter.strides[0];
        const auto exists = [&](int at) __attribute__((always_inline)) {
            return at < patch.size && args.padded_channels.take(at) < args.image_channels.value;
        };
        if (Count == 1 || args.filter_has_vectors) {
            if (exists(col))
                storeVector<Count>(to + patch.offsetOf(col), narrowVector<Type>(sums));
            return;
        }
        unrolled<Count>([&](int i) {
            if (exists(col + i))
                to[patch.offsetOf(col + i)] = narrow<Type>(sums[i]);
        });
    }

    template <int Count>
    ROCM_CK_DEVICE void storeOrSave(int slice, int row, int col, Vector<float, Count> sums) const {
        if (args.partials != nullptr)
            storeVector<Count>(partial(slice, row, col), sums);
        else
            store<Count>(row, col, sums);
    }

    /// The second step. `lds` has 16 bytes for each thread.
    template <int Threads>
    ROCM_CK_DEVICE void addUpPartials(char* lds) const {
        constexpr int kAtOnce = 8;
        const int ways = 1 << detail::conv::reductionShift(args.slices);
        const int across = Threads / ways;
        const int way = threadIndex() / across;
        const long_index_t all = perLane(long_index_t{rows()} * args.partial_cols);
        auto* cells = reinterpret_cast<Vector<float, 4>*>(lds) + threadIndex();
#pragma nounroll
        for (long_index_t first = 4 * across * blockIndex(); first < all;
             first += 4 * across * gridSize()) {
            const long_index_t own = first + 4 * (threadIndex() - way * across);
            Vector<float, 4> sums{};
#pragma nounroll
            for (int slice = way; slice < args.slices && own < all; slice += kAtOnce * ways) {
                Vector<float, 4> parts[kAtOnce] = {};
                unrolled<kAtOnce>([&](int i) {
                    if (slice + i * ways < args.slices)
                        parts[i] = loadVector<4>(partial(slice + i * ways, 0, 0) + own);
                });
                unrolled<kAtOnce>([&](int i) { sums += parts[i]; });
            }
            if (ways > 1) {
                *cells = sums;
                barrier();
                for (int other = 1; other < ways && way == 0; ++other)
                    sums += cells[other * across];
                barrier();
            }
            if (way == 0 && own < all) {
                const auto row = static_cast<int>(own / args.partial_cols);
                store<4>(row, static_cast<int>(own - long_index_t{row} * args.partial_cols), sums);
            }
        }
    }
};

/// One tile of it, for the epilogues of the tile engine. See tile/writer.hpp.
template <DataType Type>
struct WeightWriter {
    using Out = float;
    static constexpr bool kRowMajor = true, kPadInner = false, kHasOps = false, kHasExtras = false;
    template <int Count>
    struct Extras {};

    WeightGradient<Type> gradient;
    int slice, first_row, row_end, first_col;

    ROCM_CK_DEVICE bool isInside(int row, int col) const {
        return first_row + row < row_end && first_col + col < gradient.cols();
    }
    template <int Count>
    ROCM_CK_DEVICE bool takesRun(int row, int col) const {
        return isInside(row, col);
    }
    ROCM_CK_DEVICE static bool takesAllRuns() { return false; }
    ROCM_CK_DEVICE static bool hasOnlyBiases() { return false; }
    template <int Count>
    ROCM_CK_DEVICE static Extras<Count> loadExtras(int, int) {
        return {};
    }
    template <int Count>
    ROCM_CK_DEVICE static Vector<float, Count> finish(Vector<float, Count> sums, Extras<Count>) {
        return sums;
    }
    template <int Count>
    ROCM_CK_DEVICE void store(int row, int col, Vector<float, Count> sums) const {
        gradient.template storeOrSave<Count>(slice, first_row + row, first_col + col, sums);
    }
};

} // namespace rocm_ck::device::conv
