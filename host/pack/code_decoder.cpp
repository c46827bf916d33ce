#include "pack/code_decoder.hpp"

#include "pack/format.hpp"

namespace rocm_ck::host::pack::code {
namespace {

constexpr std::size_t kPageBytes = kPageWords * sizeof(Word);

// Not inline, so that building a message costs the decoder's loop no registers.
[[noreturn, gnu::noinline]] void refuseCode(const char* fault) {
    throw Malformed("its code ", fault);
}

class SymbolReader {
public:
    SymbolReader(const Model& model, Bytes stored)
        : model_(&model), state_(load<std::uint64_t>(stored)), stored_(stored.data()),
          last_(stored.size() - sizeof(Word)) {
        if (stored.size() % sizeof(Word) != 0 || state_ < kLowestState || state_ >> 63 != 0)
            refuseCode("does not begin like coded symbols");
    }

    [[gnu::always_inline]] unsigned symbol(unsigned context) {
        const Model::Table& table = model_->tableFor(context);
        const auto slot = static_cast<std::uint32_t>(state_ % kProbabilityScale);
        const unsigned found = table.symbols[slot];
        const Model::Range range = table.ranges[found];
        state_ = range.frequency * (state_ >> kProbabilityBits) + (slot - range.start);
        refill();
        return found;
    }

    [[gnu::always_inline]] std::uint64_t bits(unsigned count) {
        const std::uint64_t taken = state_ & ((std::uint64_t{1} << count) - 1);
        state_ >>= count;
        refill();
        return taken;
    }

    bool done() const { return next_ == last_ + sizeof(Word) && state_ == kLowestState; }

private:
    /// Without a branch, which could not be predicted. Reading too much is noticed at the end.
    [[gnu::always_inline]] void refill() {
        Word more = 0;
        std::memcpy(&more, stored_ + std::min(next_, last_), sizeof more);
        const std::uint64_t low = state_ < kLowestState ? 1 : 0;
        state_ = state_ << 32 * low | (more & -low);
        next_ += sizeof more * low;
    }

    const Model* model_;
    std::uint64_t state_;
    const char* stored_;
    std::size_t next_ = sizeof state_;
    std::size_t last_;
};

/// Where each page of the history lies, so that the bases need not be copied side by side.
class Pages {
public:
    Pages(std::span<const Bytes> bases, std::span<char> out)
        : padded_((bases.size() + 1) * kPageBytes, '\0'), starts_{padded_.data()} {
        char* spare = padded_.data();
        for (Bytes base : bases) {
            for (; base.size() >= kPageBytes; base.remove_prefix(kPageBytes))
                starts_.push_back(base.data());
            if (base.empty())
                continue;
            spare += kPageBytes;
            base.copy(spare, base.size());
            starts_.push_back(spare);
        }
        first_word_ = starts_.size() * kPageWords;
        for (std::size_t at = 0; at < out.size(); at += kPageBytes)
            starts_.push_back(out.data() + at);
    }

    const char* const* starts() const { return starts_.data(); }
    std::size_t firstWord() const { return first_word_; }

private:
    std::string padded_;
    std::vector<const char*> starts_;
    std::size_t first_word_ = 0;
};

/// What the first symbol of a token calls for, worked out so that it takes a single branch.
struct Operation {
    enum Kind : std::uint8_t {
        Patch0,
        Patch1,
        Patch2,
        Patch3,
        Fresh,
        Stride,
        Lag,
        CopySame,
        CopyRecent,
        CopyNear,
        CopyFar,
        Invalid
    };
    Kind kind = Invalid;
    std::uint8_t detail = 0; ///< the lag, or the class of the length
    std::uint8_t extra_bits = 0;
    std::uint16_t lowest_length = 0;
    std::array<std::uint8_t, 3> changed{}; ///< the fields, in the order of their symbols
    Word changed_bits = 0;
    Word kept_bits = 0xff000000;
};

constexpr std::array<Operation, kSymbols> kOperationOf = [] {
    std::array<Operation, kSymbols> all{};
    for (unsigned symbol = 0; symbol < kFresh; ++symbol) {
        const std::array<unsigned, 3> modes = {symbol % 3, symbol / 3 % 3, symbol / 9};
        Operation& patch = all[symbol];
        unsigned changes = 0;
        for (std::uint8_t field = 3; field-- > 0;) {
            if (modes[field] == kKept)
                patch.kept_bits |= 0xffU << 8 * field;
            if (modes[field] != kChanged)
                continue;
            patch.changed_bits |= 0xffU << 8 * field;
            patch.changed[changes++] = field;
        }
        patch.kind = static_cast<Operation::Kind>(Operation::Patch0 + changes);
    }
    all[kFresh].kind = Operation::Fresh;
    all[kStride].kind = Operation::Stride;
    for (std::uint8_t lag = 1; lag <= kMaxLag; ++lag)
        all[kStride + lag] = {Operation::Lag, lag};
    for (unsigned copy = 0; kCopy + copy < kOperations; ++copy) {
        const auto length = static_cast<std::uint8_t>(copy % kLengthClasses);
        all[kCopy + copy] = {
            static_cast<Operation::Kind>(Operation::CopySame + copy / kLengthClasses), length,
            static_cast<std::uint8_t>(Lengths::extraBits(length)),
            static_cast<std::uint16_t>(Lengths::lowest(length))};
    }
    return all;
}();

class Decoder {
public:
    Decoder(const SymbolReader& in, const Pages& pages, std::span<char> out)
        : in_(in), pages_(pages.starts()), out_(out.data()), at_(pages.firstWord()),
          end_(at_ + out.size() / sizeof(Word)) {}

    [[gnu::always_inline]] void run(Renames& renames, RecentDistances& recent) {
        for (previous_ = wordAt(at_ - 1); at_ < end_;) {
            const Word reference = wordAt(at_ - distance_);
            const Operation& next =
                kOperationOf[in_.symbol(contextAt(state_, columnOf(reference, previous_)))];
            switch (next.kind) {
            case Operation::Patch0: patch<0>(next, reference, renames); break;
            case Operation::Patch1: patch<1>(next, reference, renames); break;
            case Operation::Patch2: patch<2>(next, reference, renames); break;
            case Operation::Patch3: patch<3>(next, reference, renames); break;
            case Operation::Fresh: fresh(); break;
            case Operation::Stride:
                if (2 * distance_ > at_)
                    refuseCode("reaches before its history");
                put(2 * reference - wordAt(at_ - 2 * distance_), kAfterStride);
                break;
            case Operation::Lag:
                put(reference + wordAt(at_ - next.detail) - wordAt(at_ - next.detail - distance_),
                    kAfterLag);
                break;
            case Operation::CopySame: copy<kSame>(next, recent); break;
            case Operation::CopyRecent: copy<kRecent>(next, recent); break;
            case Operation::CopyNear: copy<kNear>(next, recent); break;
            case Operation::CopyFar: copy<kFar>(next, recent); break;
            case Operation::Invalid: refuseCode("has an unknown operation");
            }
        }
        if (!in_.done())
            refuseCode("does not end with its block");
    }

private:
    const char* placeOf(std::size_t index) const {
        return pages_[index / kPageWords] + index % kPageWords * sizeof(Word);
    }

    Word wordAt(std::size_t index) const {
        Word word = 0;
        std::memcpy(&word, placeOf(index), sizeof word);
        return word;
    }

    [[gnu::always_inline]] void put(Word word, unsigned state) {
        std::memcpy(out_, &word, sizeof word);
        out_ += sizeof word;
        ++at_;
        previous_ = word;
        state_ = state;
    }

    template <unsigned Changes>
    [[gnu::always_inline]] void patch(const Operation& operation, Word reference,
                                      Renames& renames) {
        const Word old = spread(reference, previous_);
        const unsigned column = columnOf(reference, previous_);
        Word changed = 0;
        for (unsigned i = 0; i != Changes; ++i) {
            const unsigned field = operation.changed[i];
            const unsigned step = in_.symbol(contextAt(changeRows(Changes) + field, column));
            changed |= (fieldOf(old, field) + step) % 256 << 8 * field;
        }
        Word replaced = 0;
        for (unsigned field = 3; field-- > 0;) {
            std::uint8_t& renamed = renames.values[fieldOf(old, field)];
            if constexpr (Changes != 0)
                renamed =
                    (renamed & ~fieldOf(operation.changed_bits, field)) | fieldOf(changed, field);
            replaced = replaced << 8 | renamed;
        }
        const Word word = (old & operation.kept_bits) | (replaced & ~operation.kept_bits);
        put(gather(word, previous_), stateAfterPatch(Changes));
    }

    [[gnu::always_inline]] void fresh() {
        Word word = in_.symbol(contextAt(kHeadRow, headOf(previous_)));
        const unsigned column = columnOf(word << 24, previous_);
        for (unsigned field = 3; field-- > 0;)
            word = word << 8 | in_.symbol(contextAt(kFreshRows + field, column));
        put(gather(word, previous_), kAfterFresh);
    }

    template <Source From>
    [[gnu::always_inline]] void copy(const Operation& operation, RecentDistances& recent) {
        const std::size_t length = operation.lowest_length + in_.bits(operation.extra_bits);
        if (length > end_ - at_ || length + (state_ ^ kAfterSeek) == 0)
            refuseCode("has an impossible copy");
        if constexpr (From != kSame) {
            const unsigned symbol = in_.symbol(sourceContext(From, state_, operation.detail));
            if (From == kRecent && symbol >= recent.values.size())
                refuseCode("has an impossible copy");
            if constexpr (From == kFar)
                distance_ = Distances::lowest(symbol) + in_.bits(Distances::extraBits(symbol));
            else
                distance_ = From == kNear ? distance_ + symbol - kNearReach : recent.values[symbol];
            if (distance_ == 0 || distance_ > at_ - kMaxLag)
                refuseCode("reaches before its history");
            recent.promote(From == kRecent ? symbol : recent.values.size() - 1,
                           static_cast<std::uint32_t>(distance_));
        }
        state_ = choose(length == 0, kAfterSeek, From);
        copyWords(length);
    }

    [[gnu::always_inline]] void copyWords(std::size_t length) {
        // Most copies are short, and one move of a fixed size serves them all.
        constexpr std::size_t kShort = 16;
        do {
            const std::size_t from = at_ - distance_;
            const std::size_t room = std::min(kPageWords - from % kPageWords, end_ - at_);
            const std::size_t count = std::min({length, room, distance_});
            if (count <= kShort && room >= kShort) {
                std::array<Word, kShort> words;
                std::memcpy(words.data(), placeOf(from), sizeof words);
                std::memcpy(out_, words.data(), sizeof words);
            } else {
                std::memcpy(out_, placeOf(from), count * sizeof(Word));
            }
            out_ += count * sizeof(Word);
            at_ += count;
            length -= count;
        } while (length > 0);
        previous_ = wordAt(at_ - 1);
    }

    SymbolReader in_;
    const char* const* pages_;
    char* out_;
    std::size_t at_; ///< in words from the start of the history, like end_
    std::size_t end_;
    std::size_t distance_ = 1;
    Word previous_ = 0;
    unsigned state_ = kSame;
};

} // namespace

Model::Model(Bytes stored) {
    ByteReader in(stored);
    const std::uint64_t count = withinLimit(in.varint(), kMaxTables, "tables in a model");
    for (std::uint16_t& number : numbers_) {
        const std::uint64_t claimed = in.varint();
        if (claimed >= count)
            throw Malformed("a model refers to table ", claimed, " of ", count);
        number = static_cast<std::uint16_t>(claimed);
    }
    tables_.resize(count);
    for (Table& table : tables_) {
        std::uint64_t start = 0;
        for (unsigned symbol = 0; start < kProbabilityScale; ++symbol) {
            const std::uint64_t frequency = in.varint();
            if (symbol == kSymbols || frequency > kProbabilityScale - start)
                throw Malformed("a model's frequencies do not add up");
            table.ranges[symbol] = {static_cast<std::uint16_t>(start),
                                    static_cast<std::uint16_t>(frequency)};
            std::fill_n(table.symbols.data() + start, frequency, static_cast<std::uint8_t>(symbol));
            start += frequency;
        }
    }
    if (!in.done())
        throw Malformed("a model is longer than its tables");
}

void decode(const Model& model, Bytes stored, std::span<const Bytes> bases, std::span<char> out) {
    if (out.size() % sizeof(Word) != 0)
        refuseCode("is not a whole number of words");
    const Pages pages(bases, out);
    // These two are indexed, and kept apart so that the decoder itself can live in registers.
    Renames renames;
    RecentDistances recent;
    Decoder(SymbolReader(model, stored), pages, out).run(renames, recent);
}

} // namespace rocm_ck::host::pack::code
