// The scales of a specialized GEMM, for one panel of k after another.
#pragma once

#include <rocm_ck/device/gemm/scales.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device::gemm {

inline constexpr int kPanelDepth = 128;

/// Loads take the same path as wgmma's reads of LDS, which have little of it to spare. So the lanes
/// that hold the same rows each load for another panel, long before it comes, and then share.
template <GemmSpec Spec, class Total>
class PanelScales {
    static constexpr bool kIsScaled = detail::gemm::scalesSteps(Spec);
    static constexpr int kSharers = kIsCpu ? 1 : 4;

public:
    ROCM_CK_DEVICE PanelScales(const Parameters& args, OutputTile tile, const Total& total, int k)
        : args_(args), tile_(tile), total_(total), panel_(k / kPanelDepth) {
        tile_.row = smaller(tile.row, args.m - 1);
        tile_.col = smaller(tile.col, args.n - 1);
        if (kIsScaled && k < args.k) {
            load();
            advance();
        }
    }

    /// Moves on to the next panel.
    ROCM_CK_DEVICE void advance() {
        sharer_ = (sharer_ + 1) % kSharers;
        if (!kIsScaled || sharer_ != 0)
            return;
        unrolled<Total::kRows>([&](int i) { products_[i] = settled(of_rows_[i]) * of_col_; });
        load();
    }

    /// Of the lane's row `i`.
    ROCM_CK_DEVICE float operator[](int i) const {
        if constexpr (!kIsScaled)
            return 1;
        else if constexpr (kSharers == 1)
            return products_[i];
        else
            return shuffle<32>(products_[i], (threadIndex() & (32 - kSharers)) + sharer_);
    }

private:
    ROCM_CK_DEVICE void load() {
        const int last = (args_.k - 1) / kPanelDepth;
        const int k = smaller(panel_ + threadIndex() % kSharers, last) * kPanelDepth;
        of_col_ = Scales<Spec, 1>(args_, tile_).value(0, k);
        unrolled<Total::kRows>(
            [&](int i) { of_rows_[i] = Scales<Spec, 0>(args_, tile_).value(total_.row(i), k); });
        panel_ += kSharers;
    }

    const Parameters& args_;
    OutputTile tile_;
    const Total& total_;
    int panel_; ///< the first that has not been loaded
    int sharer_ = kSharers - 1;
    float of_rows_[Total::kRows] = {};
    float of_col_ = 0;
    float products_[Total::kRows] = {};
};

} // namespace rocm_ck::device::gemm
