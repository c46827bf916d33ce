// Turns the symbols of machine code into bits, with a model that is fitted to them.
#pragma once

#include "base/bytes.hpp"
#include "pack/code_decoder.hpp"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace rocm_ck::host::pack::code {

/// A symbol in its context, or some bits that are not modelled.
class Symbol {
public:
    Symbol() = default;
    static Symbol modelled(unsigned context, unsigned value) {
        return Symbol(context << 13 | value << 5);
    }
    /// From 1 to 27 of them.
    static Symbol plain(unsigned bits, std::uint32_t value) { return Symbol(value << 5 | bits); }

    /// 0 for a modelled symbol.
    unsigned plainBits() const { return packed_ % 32; }
    std::uint32_t plainValue() const { return packed_ >> 5; }
    unsigned context() const { return packed_ >> 13; }
    unsigned value() const { return plainValue() % kSymbols; }

private:
    explicit Symbol(std::uint32_t packed) : packed_(packed) {}
    std::uint32_t packed_ = 0;
};

class Statistics {
public:
    using Counts = std::array<std::uint64_t, kSymbols>;

    void add(std::span<const Symbol> symbols);
    /// Null if no symbol has occurred in this context.
    const Counts* countsIn(unsigned context) const { return counts_[context].get(); }
    Counts countsInRow(unsigned row) const;

private:
    std::vector<std::unique_ptr<Counts>> counts_{kContexts};
};

/// What the parser expects each symbol to cost.
class Prices {
public:
    static constexpr int kPerBit = 16;

    /// Empty statistics give rough prices, with which to gather better ones.
    explicit Prices(const Statistics& statistics);

    int of(unsigned context, unsigned symbol) const { return lists_[numbers_[context]][symbol]; }

private:
    std::vector<std::uint16_t> numbers_;
    std::vector<std::array<std::uint8_t, kSymbols>> lists_;
};

/// The stored form of a Model that can code every symbol counted.
std::string fitModel(const Statistics& statistics);

std::string encode(const Model& model, std::span<const Symbol> symbols);

} // namespace rocm_ck::host::pack::code
