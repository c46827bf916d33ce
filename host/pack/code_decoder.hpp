// Decodes blocks of machine code.
#pragma once

#include "base/bytes.hpp"
#include "pack/code_format.hpp"

#include <span>
#include <vector>

namespace rocm_ck::host::pack::code {

/// The frequencies of symbols in each context, which all blocks of one target share.
class Model {
public:
    struct Range {
        std::uint16_t start;
        std::uint16_t frequency;
    };
    struct Table {
        std::array<Range, kSymbols> ranges;
        std::array<std::uint8_t, kProbabilityScale> symbols;
    };

    /// Malformed unless every context has a table, and every table's frequencies add up.
    explicit Model(Bytes stored);

    const Table& tableFor(unsigned context) const { return tables_[numbers_[context]]; }
    std::size_t bytesHeld() const { return sizeof *this + tables_.size() * sizeof(Table); }

private:
    std::array<std::uint16_t, kContexts> numbers_{};
    std::vector<Table> tables_;
};

/// Malformed unless `stored` yields exactly the words that fill `out`.
void decode(const Model& model, Bytes stored, std::span<const Bytes> bases, std::span<char> out);

} // namespace rocm_ck::host::pack::code
