// The shipped tiles of the experts' products, by how many rows an expert has.
#pragma once

#include <rocm_ck/device/moe/gemm_kernel.hpp>

namespace rocm_ck::presets {

enum class ExpertRows { Few, Some, Many };

struct MoeGemm {
    using SpecType = MoeGemmSpec;

    std::string_view name;
    DataType dtype;
    DataType out_dtype;
    ExpertRows rows;
    TargetSet targets = TargetSet::anywhere();

    constexpr bool specFor(GpuTarget target, MoeGemmSpec& spec, Rules rules) const {
        const DataType staged = detail::moe::stagedType(dtype, target);
        Tiles tiles = target == GpuTarget::sm_90 ? forHopper() : forOthers(targetInfo(target));
        tiles.block.k /= detail::streaming::bytesOf(staged);
        spec = {dtype, out_dtype, tiles.block, tiles.waves, tiles.stages};
        return Family<MoeGemmSpec>::check(spec, target, rules);
    }

private:
    struct Tiles {
        Dim3 block; ///< its k is in bytes of LDS
        Dim3 waves;
        int stages = 2;
    };

    /// With few rows the weights' bandwidth is all that counts. Narrow tiles spread two experts
    /// over every compute unit, and their waves divide k.
    constexpr Tiles forHopper() const {
        if (rows == ExpertRows::Few)
            return detail::moe::isScaled(dtype) ? Tiles{{16, 64, 256}, {1, 2, 2}, 3}
                                                : Tiles{{16, 32, 512}, {1, 1, 4}, 4};
        return rows == ExpertRows::Some ? Tiles{{64, 128, 128}, {4, 1, 1}, 4}
                                        : Tiles{{128, 256, 128}, {8, 1, 1}, 4};
    }

    constexpr Tiles forOthers(const TargetInfo& target) const {
        using enum TargetInfo::Matrix;
        const int stages = target.matrix == Mma ? 3 : 2;
        if (rows == ExpertRows::Few)
            return {{16, 32, 512}, {1, 1, 4}, stages};
        // Scales double the sums, which on GCN leaves eight waves too few registers.
        if (detail::moe::isScaled(dtype) && target.family == ArchFamily::GCN)
            return {{rows == ExpertRows::Some ? 32 : 64, 128, 64}, {1, 4, 1}};
        if (detail::moe::isScaled(dtype))
            return rows == ExpertRows::Some
                       ? Tiles{{64, 128, 128}, {2, 4, 1}, stages}
                       : Tiles{{128, 128, target.lds_kib > 128 ? 128 : 64}, {2, 4, 1}, stages};
        if (rows == ExpertRows::Some)
            return {{64, 128, 64}, {1, 4, 1}, stages};
        if (target.matrix == Mfma)
            return {{128, 256, 64}, {2, 4, 1}};
        return {{128, 128, 64}, {2, target.matrix == None ? 4 : 2, 1}, stages};
    }
};

} // namespace rocm_ck::presets
