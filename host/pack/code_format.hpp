// What the encoder and the decoder of machine code agree on. docs/compact-format.md specifies it.
//
// Kernels repeat each other with other registers and constants, so beside copying earlier words
// the coder can patch one: the "reference", which lies at the distance of the last copy. Any words
// can be coded. What is known here of AMD's instruction formats only makes them cheaper.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>

namespace rocm_ck::host::pack::code {

using Word = std::uint32_t;

/// The history is a page of zeros, each base padded to whole pages, and then the block itself.
inline constexpr std::uint32_t kPageWords = 1024;

// The entropy coder is rANS, with a state of 63 bits that is refilled 32 at a time.
inline constexpr unsigned kProbabilityBits = 10;
inline constexpr std::uint32_t kProbabilityScale = 1U << kProbabilityBits;
inline constexpr std::uint64_t kLowestState = std::uint64_t{1} << 31;
inline constexpr unsigned kSymbols = 256;
inline constexpr unsigned kMaxTables = 1024;

/// A number is coded as its class, which keeps its leading bits, and then the rest as they are.
template <unsigned MantissaBits>
struct NumberClasses {
    static constexpr unsigned classOf(std::uint32_t number) {
        const unsigned extra =
            std::max<unsigned>(std::bit_width(number), MantissaBits + 1) - (MantissaBits + 1);
        return (extra << MantissaBits) + (number >> extra);
    }
    static constexpr unsigned extraBits(unsigned of) {
        return std::max(of >> MantissaBits, 1U) - 1;
    }
    static constexpr std::uint64_t lowest(unsigned of) {
        return std::uint64_t{of - (extraBits(of) << MantissaBits)} << extraBits(of);
    }
};
using Lengths = NumberClasses<2>;
using Distances = NumberClasses<3>;
inline constexpr unsigned kLengthClasses = 52;
inline constexpr auto kMaxLength = static_cast<std::uint32_t>(Lengths::lowest(kLengthClasses) - 1);

/// What a patch does to each of a word's three fields.
enum FieldMode : std::uint8_t { kKept, kRenamed, kChanged };
/// Where a copy's distance comes from.
enum Source : std::uint8_t { kSame, kRecent, kNear, kFar };
inline constexpr int kNearReach = 16;
inline constexpr unsigned kMaxLag = 4;

// The first symbol of a token. Those below kFresh are patches: three field modes, in base 3.
inline constexpr unsigned kFresh = 27;
inline constexpr unsigned kStride = 28; ///< continues the step between the last two references
inline constexpr unsigned kCopy = kStride + 1 + kMaxLag; ///< those between repeat a difference
inline constexpr unsigned kOperations = kCopy + 4 * kLengthClasses;

/// What the last token was. A copy leaves its Source.
enum State : std::uint8_t {
    kAfterSeek = 4, ///< a copy of no words, which only moves the reference
    kAfterRename,
    kAfterOneChange,
    kAfterChanges,
    kAfterFresh,
    kAfterStride,
    kAfterLag,
    kStates
};

constexpr unsigned stateAfterPatch(unsigned changes) {
    return kAfterRename + std::min(changes, 2U);
}

/// The last eight distances, the latest first.
struct RecentDistances {
    std::array<std::uint32_t, 8> values{1, 2, 3, 4, 5, 6, 7, 8};

    /// Drops the one at `index` to make room.
    void promote(unsigned index, std::uint32_t distance) {
        for (unsigned i = 7; i > 0; --i)
            values[i] = i <= index ? values[i - 1] : values[i];
        values[0] = distance;
    }
};

/// For each value of a field, what a patch last replaced it with.
struct Renames {
    Renames() { std::iota(values.begin(), values.end(), std::uint8_t{0}); }
    std::array<std::uint8_t, 256> values{};
};

/// Compilers make `?:` a branch, which the decoder would mispredict.
constexpr Word choose(bool first, Word a, Word b) { return b ^ ((a ^ b) & -Word{first}); }

constexpr unsigned headOf(Word word) { return word >> 24; }
constexpr std::uint8_t fieldOf(Word word, unsigned field) {
    return static_cast<std::uint8_t>(word >> 8 * field);
}

/// Instructions of two words begin with two set bits.
constexpr bool isSecond(Word previous) { return headOf(previous) >= 0xc0; }
constexpr bool holdsOperands(Word previous) { return headOf(previous) - 0xcc < 12; }

/// Moves bits so that each register number of a vector instruction fills one byte.
constexpr Word spread(Word word, Word previous) {
    const Word three = (word & 0xfc0000ff) | (word >> 17 & 1) << 25 | (word >> 8 & 1) << 24 |
                       (word >> 18 & 0xff) << 16 | (word >> 9 & 0xff) << 8;
    const Word two = (word & 0xfe0000ff) | (word >> 8 & 1) << 24 | (word >> 9 & 0xffff) << 8;
    return choose(holdsOperands(previous), three, choose(word >> 31 != 0, word, two));
}

constexpr Word gather(Word word, Word previous) {
    const Word three = (word & 0xfc0000ff) | (word >> 25 & 1) << 17 | (word >> 24 & 1) << 8 |
                       (word >> 16 & 0xff) << 18 | (word >> 8 & 0xff) << 9;
    const Word two = (word & 0xfe0000ff) | (word >> 24 & 1) << 8 | (word >> 8 & 0xffff) << 9;
    return choose(holdsOperands(previous), three, choose(word >> 31 != 0, word, two));
}

// A symbol's context chooses its table of frequencies. A row of contexts codes one kind of symbol.
inline constexpr unsigned kColumns = 320;
enum Row : std::uint8_t {
    kHeadRow = kStates, ///< the rows before it code operations, by state
    kFreshRows,
    kOneChangeRows = kFreshRows + 3,
    kChangesRows = kOneChangeRows + 3,
    kRecentRow = kChangesRows + 3,
    kNearRow,
    kFarRow,
    kRows
};
inline constexpr unsigned kContexts = kRows * kColumns;

constexpr unsigned contextAt(unsigned row, unsigned column) { return row * kColumns + column; }

/// The kind of instruction, which the first of its words tells.
constexpr unsigned columnOf(Word word, Word previous) {
    return choose(isSecond(previous), 64 + headOf(previous), headOf(word));
}

constexpr unsigned changeRows(unsigned changes) {
    return changes > 1 ? kChangesRows : kOneChangeRows;
}

constexpr unsigned sourceContext(unsigned source, unsigned state, unsigned length_class) {
    if (source == kFar)
        return contextAt(kFarRow, length_class);
    return contextAt(source == kRecent ? kRecentRow : kNearRow,
                     4 * state + std::min(length_class, 3U));
}

} // namespace rocm_ck::host::pack::code
