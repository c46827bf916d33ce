// An ELF file as two streams that compress well: its machine code, and its data, without what can
// be worked out again. This is the half that readers need; docs/compact-format.md specifies it.
#pragma once

#include "base/bytes.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace rocm_ck::host::pack::elf {

// <elf.h> is missing on Windows, where packs are read too.
struct Section {
    std::uint32_t name;
    std::uint32_t type;
    std::uint64_t flags;
    std::uint64_t address;
    std::uint64_t offset;
    std::uint64_t size;
    std::uint32_t link;
    std::uint32_t info;
    std::uint64_t alignment;
    std::uint64_t entry_size;
};

struct Symbol {
    std::uint32_t name;
    std::uint8_t info;
    std::uint8_t other;
    std::uint16_t section;
    std::uint64_t value;
    std::uint64_t size;

    bool isFunction() const { return info % 16 == 2; }
    bool isLocal() const { return info / 16 == 0; }
};

/// The parts of a file that the data stream can leave out, or hold in another form.
enum Part : std::uint8_t {
    kDynamicSymbols,
    kDynamicNames,
    kGnuHash,
    kSysvHash,
    kNotes,
    kSymbols,
    kCode,
    kParts
};
/// The first four are worked out from the symbols.
inline constexpr unsigned kDerivedParts = kNotes;

struct Region {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;

    Bytes in(Bytes file) const { return slice(file, offset, size); }
};

/// Where the section headers say that each part is. One that is missing is empty.
struct Layout {
    explicit Layout(std::span<const Section> sections);

    std::array<Region, kParts> parts;
    Region names; ///< the string table of the symbols
};

/// How a symbol's name is given. Higher numbers choose another symbol to take the beginning from.
enum Naming : std::uint8_t { kByOffset, kInFull, kFromPrevious, kFromOther };
/// In the notes, this byte stands for a symbol's name. MessagePack has no type with this code.
inline constexpr char kNameEscape = '\xc1';

constexpr std::uint64_t zigzag(std::uint64_t step) { return step << 1 ^ -(step >> 63); }
constexpr std::uint64_t unzigzag(std::uint64_t coded) { return coded >> 1 ^ -(coded & 1); }

/// Expects each symbol to begin where the last one of its section ended.
class ValuePredictor {
public:
    explicit ValuePredictor(std::size_t sections) : ends_(sections) {}

    std::uint64_t predict(const Symbol& symbol) const;
    void learn(const Symbol& symbol);

private:
    std::vector<std::uint64_t> ends_;
};

/// The name of each symbol. Malformed if together they are longer than the file.
std::vector<Bytes> namesOf(std::span<const Symbol> symbols, const Layout& layout, Bytes file);

/// What lld makes of these symbols, for those of the first kDerivedParts that `wanted` has a bit
/// for. It needs the first 16 bytes of the GNU hash section to be in `file`.
std::array<std::string, kDerivedParts> deriveParts(std::span<const Symbol> symbols,
                                                   std::span<const Bytes> names,
                                                   const Layout& layout, Bytes file,
                                                   unsigned wanted);

/// Each kernel descriptor holds the distance to its code. This adds `sign` times what the symbols
/// say that it is.
void shiftDescriptors(std::span<const Section> sections, std::span<const Symbol> symbols,
                      std::span<char> file, int sign);

/// The header of a MessagePack string of this length, which is from 32 to 65535.
std::string stringHeader(std::size_t length);

/// What `regions` leave of a file. Malformed if they overlap or do not fit.
std::vector<Region> gapsBetween(std::vector<Region> regions, std::uint64_t file_size);

/// Makes `file` from its data stream, but for its code. Returns where that belongs.
std::span<char> join(Bytes data, std::span<char> file);

} // namespace rocm_ck::host::pack::elf
