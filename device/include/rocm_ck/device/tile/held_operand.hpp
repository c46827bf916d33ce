// One product's sums as the next one's lhs. Each wave must have whole rows of both.
#pragma once

#include <rocm_ck/device/primitives/block_product.hpp>
#include <rocm_ck/device/primitives/bulk.hpp>

namespace rocm_ck::device::tile {

/// wgmma takes it from the registers that it is in. `cpu` goes through LDS.
template <DataType Type, class Sums>
class HeldOperand {
    using InLds = LdsTile<Type, Sums::kBlock.m, Sums::kBlock.n>;
    static_assert(Sums::kWaves.n == 1 && Sums::kBands == 1);

public:
    static constexpr int kLdsBytes = kIsCpu ? InLds::kBytes : 0;

#if defined(__NVPTX__)
    ROCM_CK_DEVICE explicit HeldOperand(char*) {}

    ROCM_CK_DEVICE void take(const Sums& sums) {
        sums.forEachRun([&](int i, int j, Vector<float, 2> run) {
            tile.words[j / 4][j % 4 + i] = narrowPair<Type>(run[0], run[1]);
        });
    }

    ROCM_CK_DEVICE void storeTo(InLds to) const {
        const auto thread = static_cast<unsigned>(opaque(threadIndex()));
        const auto lane = static_cast<int>(thread % 32);
        const int row = static_cast<int>(thread / 32 * 16) + lane % 16;
        unrolled<InLds::kCols / 16>(
            [&](int i) { storeMatrices(to.at(row, i * 16 + lane / 16 * 8), tile.words[i]); });
    }

    RegisterTile<Type, InLds::kRows, InLds::kCols> tile;
#else
    ROCM_CK_DEVICE explicit HeldOperand(char* lds) : tile{reinterpret_cast<Stored<Type>*>(lds)} {}

    ROCM_CK_DEVICE void take(const Sums& sums) {
        syncWave();
        sums.storeTo(tile);
        syncWave();
    }

    ROCM_CK_DEVICE void storeTo(InLds to) const {
        const int first = threadIndex() / 32 * 16;
        for (int at = threadIndex() % 32; at < 16 * InLds::kCols; at += 32)
            *to.at(first + at % 16, at / 16) = *tile.at(first + at % 16, at / 16);
    }

    InLds tile;
#endif
};

} // namespace rocm_ck::device::tile
