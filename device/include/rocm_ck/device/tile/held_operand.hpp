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

    RegisterTile<Type, InLds::kRows, InLds::kCols> tile;
#else
    ROCM_CK_DEVICE explicit HeldOperand(char* lds) : tile{reinterpret_cast<Stored<Type>*>(lds)} {}

    ROCM_CK_DEVICE void take(const Sums& sums) {
        syncWave();
        sums.storeTo(tile);
        syncWave();
    }

    InLds tile;
#endif
};

} // namespace rocm_ck::device::tile
