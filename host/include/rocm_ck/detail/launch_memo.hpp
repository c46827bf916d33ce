// Remembers the shapes that a kernel's launches have passed their checks with. Programs repeat a
// few shapes with ever other pointers, and then only overlap is left to check. Not for use by
// programs.
#pragma once

#include <rocm_ck/detail/table_checks.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace rocm_ck::detail {

/// Thread-safe. It never waits: a thread that finds an entry in use takes the long way.
template <class Result>
class LaunchMemo {
    static_assert(std::is_trivially_copyable_v<Result>, "it is kept as bytes");

public:
    /// Leaves the entries untouched, so that a kernel that is never launched costs no pages.
    // NOLINTNEXTLINE(*-member-init)
    explicit LaunchMemo(const Slots& slots)
        : tensors_(static_cast<std::size_t>(slots.num_tensors)),
          has_scalars_(slots.num_scalars > 0) {}

    /// True if the checks would accept `args`, and would give `result`.
    bool recall(const Args& args, int compute_units, Result& result) {
        const std::size_t index = indexOf(args);
        if (State filled = State::Filled; !states_[index].compare_exchange_strong(
                filled, State::InUse, std::memory_order_acquire, std::memory_order_relaxed))
            return false;
        const Entry& entry = entries_[index];
        const bool known = hasShapes(entry, args, compute_units) && keepsApart(entry, args);
        if (known)
            std::memcpy(static_cast<void*>(&result), entry.result.data(), sizeof result);
        states_[index].store(State::Filled, std::memory_order_release);
        return known;
    }

    /// For `args` that `checks` have accepted.
    [[gnu::noinline]] void remember(const Args& args, int compute_units, const FamilyTable& table,
                                    const TableChecks& checks, long_index_t workspace_bytes,
                                    const Result& result) {
        const std::size_t index = indexOf(args);
        if (states_[index].exchange(State::InUse, std::memory_order_acquire) == State::InUse)
            return;
        Entry& entry = entries_[index];
        entry.common = commonOf(args, compute_units);
        for (std::size_t slot = 0; slot < tensors_; ++slot) {
            entry.tensors[slot].pointer = kindOf(args.tensors[slot].ptr);
            entry.tensors[slot].batch_stride = args.batch_strides[slot];
            std::memcpy(entry.tensors[slot].shape.data(), shapeOf(args.tensors[slot]), kShapeBytes);
        }
        if (has_scalars_)
            std::memcpy(entry.scalars.data(), args.scalars.data(), sizeof entry.scalars);
        entry.outputs = entry.regions_used = 0;
        const auto add = [&](int slot, std::uint64_t first, std::uint64_t end) {
            const std::uint64_t address = addressOf(args, slot);
            if (first != end)
                entry.regions[entry.regions_used++] = {slot, address, first - address, end - first};
        };
        const auto addTensors = [&](bool outputs) {
            for (int i = 0; i < table.num_tensors; ++i)
                if (at(table.tensors, i).is_output == outputs)
                    add(at(table.tensors, i).slot, checks.rangeOf(i).first, checks.rangeOf(i).end);
        };
        if (const std::uint64_t first = addressOf(args, kWorkspace); workspace_bytes > 0)
            add(kWorkspace, first, first + static_cast<std::uint64_t>(workspace_bytes));
        addTensors(true);
        entry.outputs = entry.regions_used;
        addTensors(false);
        std::memcpy(entry.result.data(), &result, sizeof result);
        states_[index].store(State::Filled, std::memory_order_release);
    }

private:
    enum class State : std::uint8_t { Empty, Filled, InUse };

    static constexpr int kIndexBits = 3;
    static constexpr int kWorkspace = -1;
    static constexpr std::size_t kShapeBytes = sizeof(TensorArg) - offsetof(TensorArg, lengths);

    /// The bytes of a tensor that has any, or of the workspace.
    struct Region {
        int slot;
        std::uint64_t address; ///< that it had when it was checked
        std::uint64_t offset;  ///< of its first byte from there; negative strides make it wrap
        std::uint64_t size;
    };

    struct Entry {
        struct Tensor {
            std::uint64_t pointer; ///< see kindOf()
            long_index_t batch_stride;
            std::array<std::byte, kShapeBytes> shape;
        };

        std::array<std::uint64_t, 2> common;
        std::array<std::byte, sizeof(Result)> result;
        std::size_t outputs; ///< they come first among the regions
        std::size_t regions_used;
        std::array<Tensor, kMaxTensors> tensors;
        std::array<Region, kMaxTensors + 1> regions;
        std::array<std::byte, sizeof(Args::scalars)> scalars;
    };

    /// All that a check may ask of one pointer: whether it is null, and how it is aligned.
    static std::uint64_t kindOf(const void* pointer) {
        const std::uint64_t bits = reinterpret_cast<std::uintptr_t>(pointer) | 256;
        return pointer != nullptr ? bits & (0 - bits) : 0;
    }

    static const std::byte* shapeOf(const TensorArg& tensor) {
        return reinterpret_cast<const std::byte*>(&tensor) + offsetof(TensorArg, lengths);
    }

    static std::uint64_t addressOf(const Args& args, int slot) {
        return reinterpret_cast<std::uintptr_t>(
            slot == kWorkspace ? args.workspace_ptr
                               : args.tensors[static_cast<std::size_t>(slot)].ptr);
    }

    static std::array<std::uint64_t, 2> commonOf(const Args& args, int compute_units) {
        return {std::uint64_t{static_cast<std::uint32_t>(compute_units)} << 32 |
                    static_cast<std::uint32_t>(args.batch_count),
                kindOf(args.workspace_ptr)};
    }

    static std::uint64_t wordAt(const std::byte* bytes) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes, sizeof word);
        return word;
    }

    /// By the leading lengths of the first two tensors.
    static std::size_t indexOf(const Args& args) {
        constexpr std::uint64_t kMix = 0x9e3779b97f4a7c15;
        std::uint64_t hash = 0;
        for (const std::byte* shape : {shapeOf(args.tensors[0]), shapeOf(args.tensors[1])})
            hash = (hash + wordAt(shape) + 31 * wordAt(shape + 8)) * kMix;
        return (hash ^ hash >> 32) * kMix >> (64 - kIndexBits);
    }

    /// Zero if they are equal. A call to memcmp would take longer than the comparison.
    template <std::size_t Size>
    static std::uint64_t difference(const std::array<std::byte, Size>& kept, const std::byte* now) {
        std::uint64_t bits = 0;
        for (std::size_t at = 0; at < Size; at += sizeof bits)
            bits |= wordAt(&kept[at]) ^ wordAt(now + at);
        return bits;
    }

    bool hasShapes(const Entry& entry, const Args& args, int compute_units) const {
        const auto [counts, workspace] = commonOf(args, compute_units);
        std::uint64_t bits = (entry.common[0] ^ counts) | (entry.common[1] ^ workspace);
        for (std::size_t slot = 0; slot < tensors_; ++slot) {
            const auto& [pointer, batch_stride, shape] = entry.tensors[slot];
            bits |= (pointer ^ kindOf(args.tensors[slot].ptr)) |
                    static_cast<std::uint64_t>(batch_stride ^ args.batch_strides[slot]) |
                    difference(shape, shapeOf(args.tensors[slot]));
        }
        if (has_scalars_)
            bits |= difference(entry.scalars, reinterpret_cast<const std::byte*>(&args.scalars));
        return bits == 0;
    }

    /// Ranges that meet, as in place or in interleaved views, must lie as they did when checked.
    static bool keepsApart(const Entry& entry, const Args& args) {
        for (std::size_t i = 0; i < entry.outputs; ++i) {
            const Region& output = entry.regions[i];
            const std::uint64_t address = addressOf(args, output.slot);
            for (std::size_t j = i + 1; j < entry.regions_used; ++j) {
                const Region& other = entry.regions[j];
                const std::uint64_t distance = addressOf(args, other.slot) - address;
                const std::uint64_t gap = distance + other.offset - output.offset;
                if ((gap < output.size || 0 - gap < other.size) &&
                    distance != other.address - output.address)
                    return false;
            }
        }
        return true;
    }

    std::size_t tensors_;
    bool has_scalars_;
    std::array<std::atomic<State>, 1 << kIndexBits> states_{};
    std::array<Entry, 1 << kIndexBits> entries_;
};

} // namespace rocm_ck::detail
