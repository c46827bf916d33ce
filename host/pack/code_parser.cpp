#include "pack/code_parser.hpp"

#include <deque>
#include <utility>

namespace rocm_ck::host::pack::code {
namespace {

/// Leaves the bits that mostly say which instruction a word is, and not what it works on.
constexpr Word kOpcodeBits = 0xfe000000;
/// How far a search may look beyond the word that it is at.
constexpr std::uint32_t kLookAhead = 32;

/// The bases and the block side by side, as the decoder sees them.
class History {
public:
    History(std::span<const Bytes> bases, Bytes block) {
        const auto padded = [](Bytes base) {
            return alignUp(base.size(), kPageWords * sizeof(Word)) / sizeof(Word);
        };
        for (const Bytes base : bases)
            begin_ += static_cast<std::uint32_t>(padded(base));
        end_ = begin_ + static_cast<std::uint32_t>(block.size() / sizeof(Word));
        words_.resize(end_ + kLookAhead);
        Word* next = words_.data() + kPageWords;
        for (const Bytes base : bases) {
            base.copy(reinterpret_cast<char*>(next), base.size());
            next += padded(base);
        }
        block.copy(reinterpret_cast<char*>(next), block.size());
    }

    Word operator[](std::uint32_t index) const { return words_[index]; }
    std::uint32_t begin() const { return begin_; }
    std::uint32_t end() const { return end_; }

    std::uint32_t matchLength(std::uint32_t at, std::uint32_t distance) const {
        const Word* here = words_.data() + at;
        return static_cast<std::uint32_t>(
            std::mismatch(here, here + std::min(end_ - at, kMaxLength), here - distance).first -
            here);
    }

private:
    std::vector<Word> words_;
    std::uint32_t begin_ = kPageWords;
    std::uint32_t end_ = 0;
};

/// For each position, the last one before it at which the same `length` words begin, or 0.
class HashChain {
public:
    HashChain(const History& words, std::uint32_t from, unsigned length, Word mask)
        : from_(from), earlier_(words.end() - from) {
        constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;
        const int bits = std::clamp(static_cast<int>(std::bit_width(earlier_.size())) - 2, 8, 18);
        std::vector<std::uint32_t> latest(std::size_t{1} << bits);
        std::uint64_t hash = 0;
        std::uint64_t oldest = kMultiplier;
        for (unsigned i = 0; i < length; ++i) {
            hash = (hash + (words[from + i] & mask)) * kMultiplier;
            oldest *= kMultiplier;
        }
        for (std::uint32_t at = from; at < words.end(); ++at) {
            earlier_[at - from] = std::exchange(latest[hash >> (64 - bits)], at);
            hash = (hash + (words[at + length] & mask)) * kMultiplier - (words[at] & mask) * oldest;
        }
    }

    std::uint32_t before(std::uint32_t at) const { return earlier_[at - from_]; }

private:
    std::uint32_t from_;
    std::vector<std::uint32_t> earlier_;
};

/// Spells tokens as symbols, for a sink that either prices them or keeps them. Each function
/// returns the state after its token.
template <class Sink>
class Speller {
public:
    Speller(const History& words, Sink& sink) : words_(&words), sink_(&sink) {}

    unsigned copy(std::uint32_t at, unsigned state, const RecentDistances& recent,
                  std::uint32_t distance, std::uint32_t length) const {
        const auto index = static_cast<unsigned>(std::ranges::find(recent.values, distance) -
                                                 recent.values.begin());
        const std::uint32_t near = distance - recent.values[0] + kNearReach;
        const unsigned source = index == 0                     ? kSame
                                : index < recent.values.size() ? kRecent
                                : near <= 2 * kNearReach       ? kNear
                                                               : kFar;
        const unsigned length_class = Lengths::classOf(length);
        operation(at, state, recent.values[0], kCopy + source * kLengthClasses + length_class);
        rest<Lengths>(length, length_class);
        if (source != kSame)
            sink_->symbol(sourceContext(source, state, length_class),
                          source == kRecent ? index
                          : source == kNear ? near
                                            : Distances::classOf(distance));
        if (source == kFar)
            rest<Distances>(distance, Distances::classOf(distance));
        return length == 0 ? unsigned{kAfterSeek} : source;
    }

    /// `renames` changes only if it is to `learn`.
    unsigned word(std::uint32_t at, unsigned state, std::uint32_t distance, Renames& renames,
                  bool learn) const {
        const History& words = *words_;
        const std::uint32_t from = at - distance;
        const Word difference = words[at] - words[from];
        if (from >= distance && difference == words[from] - words[from - distance]) {
            operation(at, state, distance, kStride);
            return kAfterStride;
        }
        for (unsigned lag = 1; lag <= kMaxLag; ++lag)
            if (difference == words[at - lag] - words[from - lag]) {
                operation(at, state, distance, kStride + lag);
                return kAfterLag;
            }
        const Word previous = words[at - 1];
        const Word now = spread(words[at], previous);
        if (headOf(now) == headOf(spread(words[from], previous)))
            return patch(at, state, distance, renames, learn);
        operation(at, state, distance, kFresh);
        sink_->symbol(contextAt(kHeadRow, headOf(previous)), headOf(now));
        for (unsigned field = 3; field-- > 0;)
            sink_->symbol(contextAt(kFreshRows + field, columnOf(now, previous)),
                          fieldOf(now, field));
        return kAfterFresh;
    }

private:
    void operation(std::uint32_t at, unsigned state, std::uint32_t distance,
                   unsigned symbol) const {
        sink_->symbol(contextAt(state, columnOf((*words_)[at - distance], (*words_)[at - 1])),
                      symbol);
    }

    template <class Classes>
    void rest(std::uint32_t number, unsigned of) const {
        if (Classes::extraBits(of) != 0)
            sink_->plain(Classes::extraBits(of),
                         number - static_cast<std::uint32_t>(Classes::lowest(of)));
    }

    unsigned patch(std::uint32_t at, unsigned state, std::uint32_t distance, Renames& renames,
                   bool learn) const {
        const Word previous = (*words_)[at - 1];
        const Word now = spread((*words_)[at], previous);
        const Word old = spread((*words_)[at - distance], previous);
        std::array<bool, 3> changed{};
        std::array<std::uint8_t, 3> replaced{};
        unsigned modes = 0;
        unsigned changes = 0;
        for (unsigned field = 3; field-- > 0;) {
            const std::uint8_t is = fieldOf(now, field);
            std::uint8_t& renamed = renames.values[fieldOf(old, field)];
            const unsigned mode = is == fieldOf(old, field) ? kKept
                                  : is == renamed           ? kRenamed
                                                            : kChanged;
            modes = 3 * modes + mode;
            changed[field] = mode == kChanged;
            changes += mode / kChanged;
            replaced[field] = std::exchange(renamed, changed[field] ? is : renamed);
        }
        for (unsigned field = 0; field < 3 && !learn; ++field)
            renames.values[fieldOf(old, field)] = replaced[field];
        operation(at, state, distance, modes);
        for (unsigned field = 3; field-- > 0;)
            if (changed[field])
                sink_->symbol(contextAt(changeRows(changes) + field,
                                        columnOf((*words_)[at - distance], previous)),
                              static_cast<std::uint8_t>(fieldOf(now, field) - fieldOf(old, field)));
        return stateAfterPatch(changes);
    }

    const History* words_;
    Sink* sink_;
};

void remember(RecentDistances& recent, std::uint32_t distance) {
    const auto* found = std::find(recent.values.begin(), recent.values.end() - 1, distance);
    recent.promote(static_cast<unsigned>(found - recent.values.begin()), distance);
}

/// A copy or, with a length of 0, one word, which a seek precedes if the distance is new.
struct Step {
    std::uint32_t parent; ///< the step before it
    std::uint32_t length;
    std::uint32_t distance;
};

/// A beam search. A reference that is dearer now may pay off later, so several paths, each with
/// another distance, are kept to every position.
class Search {
public:
    Search(const History& words, const Prices& prices)
        : words_(words), meter_{&prices}, speller_(words, meter_),
          chains_{{{{words, words.begin(), 1, ~Word{0}}, 2},
                   {{words, kPageWords, 2, ~Word{0}}, 12},
                   {{words, kPageWords, 5, ~Word{0}}, 12},
                   {{words, kPageWords, 20, ~Word{0}}, 6}}},
          opcodes_(words, kPageWords, 5, kOpcodeBits) {}

    std::vector<Step> run() {
        arrive(words_.begin(), {});
        for (at_ = words_.begin(); at_ < words_.end(); ++at_)
            if (beamAt(at_).size != 0)
                visit();
        std::vector<Step> path{beamAt(words_.end()).paths[0].last};
        while (path.back().parent != 0)
            path.push_back(steps_[path.back().parent]);
        std::ranges::reverse(path);
        return path;
    }

private:
    static constexpr unsigned kWidth = 6;
    /// A copy of this many words ends all other paths.
    static constexpr std::uint32_t kLongCopy = 128;
    static constexpr int kBehindBest = 32 * Prices::kPerBit;
    static constexpr int kBehindFurther = 20 * Prices::kPerBit;

    struct Path {
        int price = 0;
        unsigned state = kSame;
        Step last{0, 0, 1};
        RecentDistances recent;
    };
    struct Beam {
        unsigned size = 0;
        std::array<Path, kWidth> paths; ///< the cheapest first
    };
    struct Meter {
        const Prices* prices;
        int price = 0;

        void symbol(unsigned context, unsigned value) { price += prices->of(context, value); }
        void plain(unsigned bits, std::uint32_t) {
            price += static_cast<int>(bits) * Prices::kPerBit;
        }
    };
    struct Finder {
        HashChain chain;
        unsigned depth;
    };

    Beam& beamAt(std::uint32_t at) { return beams_[at % kLongCopy]; }

    void arrive(std::uint32_t at, const Path& path) {
        Beam& beam = beamAt(at);
        if (beam.size != 0 && path.price > beam.paths[0].price + kBehindBest)
            return;
        unsigned place = 0;
        while (place < beam.size && place + 1 < kWidth &&
               beam.paths[place].last.distance != path.last.distance)
            ++place;
        if (place < beam.size && beam.paths[place].price <= path.price)
            return;
        beam.size = std::max(beam.size, place + 1);
        for (; place > 0 && beam.paths[place - 1].price > path.price; --place)
            beam.paths[place] = beam.paths[place - 1];
        beam.paths[place] = path;
        remember(beam.paths[place].recent, path.last.distance);
        furthest_ = std::max(furthest_, at);
    }

    void visit() {
        const Beam beam = beamAt(at_);
        beamAt(at_).size = 0;
        int limit = beam.paths[0].price + kBehindBest;
        for (std::uint32_t further = at_ + 1; further <= furthest_; ++further)
            if (beamAt(further).size != 0)
                limit = std::min(limit, beamAt(further).paths[0].price + kBehindFurther);
        long_copy_.last.length = 0;
        // The best goes last, because it teaches the renames that all paths share.
        for (unsigned rank = beam.size; rank-- > 0;)
            if (beam.paths[rank].price <= limit)
                extend(beam.paths[rank], rank);
        if (long_copy_.last.length == 0)
            return;
        for (Beam& other : beams_)
            other.size = 0;
        at_ += long_copy_.last.length - 1;
        arrive(at_ + 1, long_copy_);
    }

    void extend(const Path& path, unsigned rank) {
        steps_.push_back(path.last);
        const std::uint32_t distance = path.last.distance;
        const std::uint32_t same = words_.matchLength(at_, distance);
        if (same != 0)
            offer(path, distance, same);
        std::uint32_t longest = same;
        for (std::size_t i = 1; rank < 3 && i < path.recent.values.size(); ++i) {
            const std::uint32_t other = path.recent.values[i];
            const std::uint32_t length = words_.matchLength(at_, other);
            if (length > same ||
                (same == 0 && rank == 0 && headOf(words_[at_] ^ words_[at_ - other]) == 0))
                offer(path, other, length);
            longest = std::max(longest, length);
        }
        if (rank == 0 && longest < kMaxLength) {
            offerNear(path, same, longest);
            if (offerFar(path, same) < 8)
                offerAlike(path);
        }
        if (same == 0)
            offer(path, distance, 0, rank == 0);
    }

    void offer(const Path& from, std::uint32_t distance, std::uint32_t length, bool learn = false) {
        meter_.price = from.price;
        unsigned state = from.state;
        if (length != 0 || distance != from.last.distance)
            state = speller_.copy(at_, state, from.recent, distance, length);
        if (length == 0)
            state = speller_.word(at_, state, distance, renames_, learn);
        const Path path{meter_.price,
                        state,
                        {static_cast<std::uint32_t>(steps_.size() - 1), length, distance},
                        from.recent};
        const auto worth = [](const Path& of) {
            return static_cast<int>(of.last.length) * Prices::kPerBit / 2 - of.price;
        };
        if (length < kLongCopy)
            arrive(at_ + std::max(length, 1U), path);
        else if (long_copy_.last.length == 0 || worth(path) > worth(long_copy_))
            long_copy_ = path;
    }

    /// The reference has a few instructions more or fewer.
    void offerNear(const Path& path, std::uint32_t same, std::uint32_t longest) {
        for (int shift = -kNearReach; shift <= kNearReach; ++shift) {
            const std::uint32_t distance = path.last.distance + shift;
            if (shift == 0 || distance == 0 || distance > at_ - kMaxLag)
                continue;
            const auto differing = [&](unsigned ahead) {
                return words_[at_ + ahead] ^ words_[at_ + ahead - distance];
            };
            if (differing(0) == 0) {
                const std::uint32_t length = words_.matchLength(at_, distance);
                if (length > same && length >= longest)
                    offer(path, distance, longest = length);
            } else if (same == 0 && std::abs(shift) <= 4 &&
                       ((differing(0) | differing(1) | differing(2)) & kOpcodeBits) == 0) {
                offer(path, distance, 0);
            }
        }
    }

    /// Returns the longest length that it found.
    std::uint32_t offerFar(const Path& path, std::uint32_t same) {
        std::uint32_t longest = same;
        unsigned best_sequel = 0;
        for (const Finder& finder : chains_) {
            std::uint32_t from = finder.chain.before(at_);
            for (unsigned left = finder.depth; from != 0 && left > 0 && longest < kMaxLength;
                 --left, from = finder.chain.before(from)) {
                const std::uint32_t length = words_.matchLength(at_, at_ - from);
                if (length < longest || length == same)
                    continue;
                // Of equal copies, the one that goes on to agree again is the better reference.
                unsigned sequel = 0;
                for (unsigned i = 1; i < 8; ++i)
                    sequel += words_[at_ + length + i] == words_[from + length + i] ? 1 : 0;
                if (length == longest && sequel <= best_sequel + 1)
                    continue;
                longest = length;
                best_sequel = sequel;
                offer(path, at_ - from, length);
            }
        }
        return longest;
    }

    /// The same instructions with other operands.
    void offerAlike(const Path& path) {
        const auto likeness = [&](std::uint32_t from) {
            unsigned score = 0;
            for (unsigned i = 0; i < 16; ++i) {
                const Word differing = words_[at_ + i] ^ words_[from + i];
                for (const Word part :
                     {~Word{0}, ~Word{0}, kOpcodeBits, kOpcodeBits, 0xffU, 0xfe00U, 0xfe0000U})
                    score += (differing & part) == 0 ? 1 : 0;
            }
            return score;
        };
        std::uint32_t from = opcodes_.before(at_);
        if (from == 0)
            return;
        unsigned best = likeness(at_ - path.last.distance) + 8;
        std::uint32_t distance = 0;
        for (unsigned left = 12; from != 0 && left > 0; --left, from = opcodes_.before(from))
            if (const unsigned score = likeness(from); score > best) {
                best = score;
                distance = at_ - from;
            }
        if (distance != 0)
            offer(path, distance, words_.matchLength(at_, distance));
    }

    const History& words_;
    Meter meter_;
    Speller<Meter> speller_;
    std::array<Finder, 4> chains_;
    HashChain opcodes_;
    Renames renames_;
    std::deque<Step> steps_; ///< of every path that was extended
    std::vector<Beam> beams_{kLongCopy};
    Path long_copy_;
    std::uint32_t at_ = 0;
    std::uint32_t furthest_ = 0;
};

struct SymbolList {
    std::vector<Symbol> symbols;

    void symbol(unsigned context, unsigned value) {
        symbols.push_back(Symbol::modelled(context, value));
    }
    void plain(unsigned bits, std::uint32_t value) {
        symbols.push_back(Symbol::plain(bits, value));
    }
};

} // namespace

std::vector<Symbol> parse(std::span<const Bytes> bases, Bytes block, const Prices& prices) {
    if (block.empty())
        return {};
    const History words(bases, block);
    SymbolList list;
    const Speller speller(words, list);
    RecentDistances recent;
    Renames renames;
    unsigned state = kSame;
    std::uint32_t at = words.begin();
    const std::vector<Step> steps = Search(words, prices).run();
    for (const Step& step : steps) {
        if (step.length != 0 || step.distance != recent.values[0])
            state = speller.copy(at, state, recent, step.distance, step.length);
        remember(recent, step.distance);
        if (step.length == 0)
            state = speller.word(at, state, step.distance, renames, true);
        at += std::max(step.length, 1U);
    }
    return std::move(list.symbols);
}

} // namespace rocm_ck::host::pack::code
