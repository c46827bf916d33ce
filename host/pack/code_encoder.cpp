#include "pack/code_encoder.hpp"

#include <limits>

namespace rocm_ck::host::pack::code {
namespace {

using Counts = Statistics::Counts;

/// Sizes in bits are integers with eight binary places: floating point could round differently on
/// another machine, and give other bytes.
using Bits = std::int64_t;
constexpr Bits kBit = 256;

Bits logarithm(std::uint64_t number) {
    const auto whole = static_cast<unsigned>(std::bit_width(number)) - 1;
    std::uint64_t mantissa = whole > 30 ? number >> (whole - 30) : number << (30 - whole);
    Bits result = whole;
    for (Bits place = 1; place < kBit; place *= 2) {
        mantissa = mantissa * mantissa >> 30;
        result = 2 * result + static_cast<Bits>(mantissa >> 31);
        mantissa >>= mantissa >> 31;
    }
    return result;
}

std::uint64_t totalOf(const Counts& counts) {
    return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// The size of each symbol. Where the counts are few, they lean on those of their row.
std::array<Bits, kSymbols> smoothedSizes(const Counts& counts, const Counts& row) {
    constexpr std::uint64_t kWeightOfRow = 32;
    constexpr std::uint64_t kFine = 1 << 14;
    const std::uint64_t row_total = 4 * totalOf(row) + kSymbols;
    const Bits whole = logarithm((totalOf(counts) + kWeightOfRow) * kFine);
    std::array<Bits, kSymbols> sizes{};
    for (unsigned i = 0; i < kSymbols; ++i) {
        const std::uint64_t lent = kWeightOfRow * kFine * (4 * row[i] + 1) / row_total;
        sizes[i] = std::clamp<Bits>(whole - logarithm(counts[i] * kFine + lent + 1), 0, 14 * kBit);
    }
    return sizes;
}

/// Contexts whose symbols are alike share a table, which saves its bytes and the decoder's cache.
class Clusters {
public:
    explicit Clusters(const Statistics& statistics) : numbers_(kContexts) {
        std::vector<std::pair<std::uint64_t, unsigned>> busiest;
        for (unsigned context = 0; context < kContexts; ++context)
            if (const Counts* counts = statistics.countsIn(context))
                busiest.emplace_back(totalOf(*counts), context);
        std::ranges::sort(busiest, std::greater{});
        // Table i starts as the one for all of row i.
        for (unsigned row = 0; row < kRows; ++row) {
            rows_.push_back(statistics.countsInRow(row));
            clusters_.push_back({row, {}, smoothedSizes({}, rows_.back())});
            std::fill_n(numbers_.begin() + contextAt(row, 0), kColumns, row);
        }
        for (const auto& [total, context] : busiest)
            place(context, *statistics.countsIn(context), total);
    }

    std::string stored() const {
        std::string out;
        putVarint(out, clusters_.size());
        for (const unsigned number : numbers_)
            putVarint(out, number);
        for (const Cluster& cluster : clusters_) {
            std::uint64_t sum = 0;
            for (const std::uint64_t frequency : frequenciesOf(cluster.counts)) {
                if (sum < kProbabilityScale)
                    putVarint(out, frequency);
                sum += frequency;
            }
        }
        return out;
    }

private:
    struct Cluster {
        unsigned row;
        Counts counts;
        std::array<Bits, kSymbols> sizes;
    };

    static bool codeTheSame(unsigned row, unsigned other) {
        const auto family = [](unsigned of) -> unsigned {
            if (of < kStates)
                return 0;
            if (of < kFreshRows || of >= kRecentRow)
                return of;
            return of < kOneChangeRows ? kFreshRows : kOneChangeRows;
        };
        return family(row) == family(other);
    }

    void place(unsigned context, const Counts& counts, std::uint64_t total) {
        constexpr Bits kPerTable = 1000 * kBit; // mostly for its room in the decoder's cache
        constexpr Bits kPerFrequency = 7 * kBit;
        constexpr Bits kPerNumber = 12 * kBit;
        constexpr std::size_t kEnoughTables = 384;
        const unsigned row = context / kColumns;
        std::vector<unsigned> present;
        Bits alone = kPerTable + static_cast<Bits>(total) * logarithm(total);
        for (unsigned i = 0; i < kSymbols; ++i)
            if (counts[i] != 0) {
                present.push_back(i);
                alone += kPerFrequency - static_cast<Bits>(counts[i]) * logarithm(counts[i]);
            }
        std::size_t best = clusters_.size();
        Bits least = best < kEnoughTables ? alone : std::numeric_limits<Bits>::max();
        for (std::size_t i = 0; i < clusters_.size(); ++i) {
            if (!codeTheSame(row, clusters_[i].row))
                continue;
            Bits size = i == row ? 0 : kPerNumber;
            for (const unsigned symbol : present)
                size += static_cast<Bits>(counts[symbol]) * clusters_[i].sizes[symbol];
            if (size < least) {
                least = size;
                best = i;
            }
        }
        if (best == clusters_.size())
            clusters_.push_back({row, {}, smoothedSizes(counts, rows_[row])});
        for (const unsigned symbol : present)
            clusters_[best].counts[symbol] += counts[symbol];
        numbers_[context] = static_cast<unsigned>(best);
    }

    /// Scaled to kProbabilityScale, with at least 1 for each symbol that occurs.
    static Counts frequenciesOf(const Counts& counts) {
        const std::uint64_t total = totalOf(counts);
        if (total == 0)
            return {kProbabilityScale};
        Counts scaled{};
        for (unsigned i = 0; i < kSymbols; ++i)
            if (counts[i] != 0)
                scaled[i] =
                    std::max<std::uint64_t>((counts[i] * kProbabilityScale + total / 2) / total, 1);
        // Rounding is made up for, a step at a time, where that costs least.
        for (std::uint64_t sum = totalOf(scaled); sum != kProbabilityScale;) {
            const bool add = sum < kProbabilityScale;
            const auto worth = [&](unsigned i) {
                return (counts[i] << 16) / (2 * scaled[i] + (add ? 1 : -1));
            };
            unsigned best = kSymbols;
            for (unsigned i = 0; i < kSymbols; ++i)
                if (scaled[i] > (add ? 0 : 1) &&
                    (best == kSymbols || (worth(i) > worth(best)) == add))
                    best = i;
            scaled[best] += add ? 1 : -1;
            sum += add ? 1 : -1;
        }
        return scaled;
    }

    std::vector<Counts> rows_;
    std::vector<Cluster> clusters_;
    std::vector<unsigned> numbers_;
};

} // namespace

void Statistics::add(std::span<const Symbol> symbols) {
    for (const Symbol symbol : symbols) {
        if (symbol.plainBits() != 0)
            continue;
        std::unique_ptr<Counts>& counts = counts_[symbol.context()];
        if (!counts)
            counts = std::make_unique<Counts>();
        ++(*counts)[symbol.value()];
    }
}

Counts Statistics::countsInRow(unsigned row) const {
    Counts sum{};
    for (unsigned column = 0; column < kColumns; ++column)
        if (const Counts* counts = countsIn(contextAt(row, column)))
            std::ranges::transform(sum, *counts, sum.begin(), std::plus{});
    return sum;
}

Prices::Prices(const Statistics& statistics) {
    const auto addList = [&](const std::array<Bits, kSymbols>& sizes) {
        std::ranges::transform(sizes, lists_.emplace_back().begin(), [](Bits size) {
            return static_cast<std::uint8_t>(size * kPerBit / kBit);
        });
        return static_cast<std::uint16_t>(lists_.size() - 1);
    };
    for (unsigned row = 0; row < kRows; ++row) {
        const Counts all = statistics.countsInRow(row);
        const std::uint16_t common = addList(smoothedSizes({}, all));
        if (totalOf(all) == 0) {
            const int guess = row < kStates ? 4 : row == kRecentRow ? 3 : row == kNearRow ? 4 : 6;
            lists_.back().fill(static_cast<std::uint8_t>(guess * kPerBit));
        }
        for (unsigned column = 0; column < kColumns; ++column) {
            const Counts* counts = statistics.countsIn(contextAt(row, column));
            const bool telling = counts != nullptr && totalOf(*counts) >= 16;
            numbers_.push_back(telling ? addList(smoothedSizes(*counts, all)) : common);
        }
    }
}

std::string fitModel(const Statistics& statistics) { return Clusters(statistics).stored(); }

// rANS decodes in the opposite order to that of encoding.
std::string encode(const Model& model, std::span<const Symbol> symbols) {
    std::vector<Word> words;
    std::uint64_t state = kLowestState;
    for (std::size_t i = symbols.size(); i-- > 0;) {
        const Symbol symbol = symbols[i];
        unsigned bits = symbol.plainBits();
        std::uint64_t start = symbol.plainValue();
        std::uint64_t frequency = 1;
        if (bits == 0) {
            const Model::Range range = model.tableFor(symbol.context()).ranges[symbol.value()];
            bits = kProbabilityBits;
            start = range.start;
            frequency = range.frequency;
        }
        if (state >= (kLowestState >> bits << 32) * frequency) {
            words.push_back(static_cast<Word>(state));
            state >>= 32;
        }
        state = (state / frequency << bits) + state % frequency + start;
    }
    std::string out(bytesOf(state));
    for (std::size_t i = words.size(); i-- > 0;)
        out += bytesOf(words[i]);
    return out;
}

} // namespace rocm_ck::host::pack::code
