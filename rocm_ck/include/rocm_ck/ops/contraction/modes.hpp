// A contraction as a batched GEMM: its dimensions, sorted into batch, M, N and K, and ordered so
// that as many of its tensors as possible move in vectors.
#pragma once

#include <rocm_ck/detail/minmax.hpp>
#include <rocm_ck/divisor.hpp>
#include <rocm_ck/ops/streaming/spec.hpp>

namespace rocm_ck::detail::contraction {

/// c = (alpha a b + beta addend) factor.
enum Tensors : std::uint8_t { kA, kB, kC, kAddend, kFactor, kTensorCount };
enum Scalars : std::uint8_t { kAlphaSlot, kBetaSlot, kLabelsSlot };
enum Groups : std::uint8_t { kBatch, kM, kN, kK, kGroupCount };

/// Of each group, once those that can be have been merged.
inline constexpr int kMaxModes = 4;
/// Of a group's indices. It leaves room for the last tile.
inline constexpr long_index_t kMaxSize = 0x7fff0000;

struct Mode {
    long_index_t length = 1;
    std::array<long_index_t, kTensorCount> strides{};
};

/// The fastest first.
struct ModeGroup {
    int count = 0;
    std::array<Mode, 2 * kMaxRank> modes{};

    constexpr void add(const Mode& mode) {
        if (mode.length != 1)
            at(modes, count++) = mode;
    }

    constexpr std::span<Mode> used() { return {modes.data(), static_cast<std::size_t>(count)}; }
    constexpr std::span<const Mode> used() const {
        return {modes.data(), static_cast<std::size_t>(count)};
    }

    /// Saturates just above kMaxSize.
    constexpr long_index_t size() const {
        long_index_t product = 1;
        for (const Mode& mode : used())
            product = minOf(product * mode.length, kMaxSize + 1);
        return product;
    }

    constexpr bool isContiguousIn(Tensors tensor) const {
        for (const Mode& mode : used())
            if (mode.strides[tensor] == 1)
                return true;
        return false;
    }

    /// Orders the modes as they lie in one tensor, and merges neighbours that all tensors agree on.
    constexpr void follow(Tensors tensor) {
        // Strides of 0 and below come last.
        const auto key = [&](const Mode& mode) {
            return static_cast<std::uint64_t>(mode.strides[tensor]) - 1;
        };
        ModeGroup merged;
        for (int next = 0; next < count; ++next) {
            Mode& mode = at(modes, next);
            for (int later = next + 1; later < count; ++later)
                if (key(at(modes, later)) < key(mode))
                    std::swap(mode, at(modes, later));
            Mode& last = at(merged.modes, maxOf(merged.count - 1, 0));
            bool continues = merged.count > 0 && last.length * mode.length <= kMaxSize;
            for (int i = 0; i < kTensorCount && continues; ++i)
                continues = static_cast<std::uint64_t>(at(mode.strides, i)) ==
                            static_cast<std::uint64_t>(at(last.strides, i)) *
                                static_cast<std::uint64_t>(last.length);
            if (continues)
                last.length *= mode.length;
            else
                merged.add(mode);
        }
        *this = merged;
    }

    /// Tiles of bulk copies divide only the first mode, so less of them is empty if that is long.
    constexpr void leadWithLongest() {
        for (Mode& mode : used())
            if (mode.length > modes[0].length)
                std::swap(mode, modes[0]);
    }
};

struct Contraction {
    std::array<ModeGroup, kGroupCount> groups{};
    std::array<const void*, kTensorCount> pointers{};

    /// With `may_exchange`, a and b change places if that lets c move in vectors.
    constexpr void arrange(bool may_exchange) {
        if (may_exchange && groups[kM].isContiguousIn(kC) && !groups[kN].isContiguousIn(kC)) {
            std::swap(groups[kM], groups[kN]);
            std::swap(pointers[kA], pointers[kB]);
            for (ModeGroup& group : groups)
                for (Mode& mode : group.used())
                    std::swap(mode.strides[kA], mode.strides[kB]);
        }
        groups[kBatch].follow(kC);
        groups[kM].follow(kA);
        groups[kN].follow(groups[kN].isContiguousIn(kB) ? kB : kC);
        groups[kK].follow(groups[kK].isContiguousIn(kA) || !groups[kK].isContiguousIn(kB) ? kA
                                                                                          : kB);
        for (const Groups group : {kM, kN, kK})
            if (ModeGroup& modes = groups[group];
                !modes.isContiguousIn(kA) && !modes.isContiguousIn(kB) && !modes.isContiguousIn(kC))
                modes.leadWithLongest();
    }

    /// Whether a group's fastest mode consists of aligned runs of `width` elements in a tensor.
    bool hasVectors(Tensors tensor, Groups along, int width, int element_bytes) const {
        const Mode& inner = groups[along].modes[0];
        bool has = inner.strides[tensor] == 1 && inner.length % width == 0 &&
                   reinterpret_cast<std::uintptr_t>(pointers[tensor]) %
                           static_cast<unsigned>(width * element_bytes) ==
                       0;
        for (const ModeGroup& group : groups)
            for (const Mode& mode : group.used())
                has &= &mode == &inner || mode.strides[tensor] % width == 0;
        return has;
    }
};

/// Of a[m, k] b[k, n], with the batch that Args has.
constexpr Contraction matrixProduct(const Args& args, long_index_t m, long_index_t n,
                                    long_index_t k) {
    Contraction product;
    std::array<Mode, kGroupCount> modes = {{{maxOf(args.batch_count, 1)}, {m}, {n}, {k}}};
    for (std::size_t i = 0; i < kTensorCount; ++i) {
        const TensorArg& tensor = args.tensors[i];
        product.pointers[i] = tensor.ptr;
        if (i > kC && tensor.ptr == nullptr)
            continue;
        modes[kBatch].strides[i] = args.batch_strides[i];
        modes[i == kB ? kK : kM].strides[i] = tensor.strides[0];
        modes[i == kA ? kK : kN].strides[i] = tensor.strides[1];
    }
    for (std::size_t i = 0; i < kGroupCount; ++i)
        product.groups[i].add(modes[i]);
    return product;
}

} // namespace rocm_ck::detail::contraction
