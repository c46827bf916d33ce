// The img2col kernel: it writes out the matrix that a convolution only reads.
#pragma once

#include <rocm_ck/device/conv/images.hpp>
#include <rocm_ck/device/export.hpp>
#include <rocm_ck/ops/conv/img2col_spec.hpp>

namespace rocm_ck::device {

template <Img2colSpec Spec>
struct KernelFor<Spec> {
    static constexpr KernelShape kShape{detail::conv::kThreads, kTargetInfo.wavefront_size, 0};

    template <int Step>
    ROCM_CK_DEVICE static void run(const detail::conv::Img2colParameters& args, char*) {
        conv::withWidth<Spec.dtype>(
            args.lanes, [&](auto width) __attribute__((always_inline)) { copy<width>(args); });
    }

private:
    template <int Width>
    ROCM_CK_DEVICE static void copy(const detail::conv::Img2colParameters& args) {
        constexpr int kRows = detail::conv::kCopiedRows;
        constexpr int kCols = detail::conv::kCopiedCols;
        const auto& strides = args.columns.strides;
        const tile::Im2colSource<Spec.dtype> from{conv::elementsOf<Spec.dtype>(args.x),
                                                  args.x.strides, args.windows, args.channels,
                                                  false};
        const detail::Modes<2> rows{args.windows.count, {args.per_image}, {strides[0], strides[3]}};
        const detail::Modes<2> cols{
            args.windows.taps() * args.channels.value, {args.channels}, {strides[2], strides[1]}};
        const conv::OwnLane lane(args.lanes);
        int number = tile::byDie(blockIndex(), args.workgroups);
        const int first_col =
            args.patch_blocks.take(number) * kCols * args.lanes.channels() + lane.channel;
        const int first_row = number * kRows * args.lanes.pixels() + lane.pixel;

        Vector<Stored<Spec.dtype>, Width> runs[kRows][kCols];
        const auto forEachRun = [&](auto visit) __attribute__((always_inline)) {
            unrolled<kRows * kCols>([&](int index) {
                const int i = index / kCols;
                const int j = index % kCols;
                [[clang::always_inline]] visit(runs[i][j], first_row + i * args.lanes.pixels(),
                                               first_col + j * args.lanes.channels());
            });
        };
        forEachRun([&](auto& run, int row, int col) {
            run = tile::readOrZero<Width>(from, from.locateRow(row), from.locateCol(col));
        });
        forEachRun([&](auto& run, int row, int col) {
            auto* to = conv::elementsOf<Spec.dtype>(args.columns) + rows.offsetOf(row) +
                       cols.offsetOf(col);
            if (row < rows.size && col < cols.size)
                storeVector<Width>(to, run);
        });
    }
};

} // namespace rocm_ck::device
