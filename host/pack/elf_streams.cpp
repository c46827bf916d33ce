#include "pack/elf_streams.hpp"

#include "pack/format.hpp"

#include <algorithm>
#include <utility>

namespace rocm_ck::host::pack::elf {
namespace {

enum SectionType : std::uint32_t {
    kProgramBits = 1,
    kSymbolTable = 2,
    kSysvHashTable = 5,
    kNoteList = 7,
    kDynamicSymbolTable = 11,
    kGnuHashTable = 0x6ffffff6,
};
constexpr std::uint64_t kLoadedFlag = 2;
constexpr std::uint64_t kExecutableFlag = 4;

struct GnuHashHeader {
    std::uint32_t buckets;
    std::uint32_t first_symbol;
    std::uint32_t filter_words;
    std::uint32_t shift;
};

template <class T>
Bytes bytesOfAll(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::uint32_t gnuHash(Bytes name) {
    std::uint32_t hash = 5381;
    for (const char letter : name)
        hash = hash * 33 + static_cast<std::uint8_t>(letter);
    return hash;
}

std::uint32_t sysvHash(Bytes name) {
    std::uint32_t hash = 0;
    for (const char letter : name) {
        hash = (hash << 4) + static_cast<std::uint8_t>(letter);
        hash ^= hash >> 24 & 0xf0;
    }
    return hash & 0x0fffffff;
}

struct Exported {
    Symbol symbol;
    Bytes name;
    std::uint32_t hash;
    std::uint32_t place; ///< 0 if it is undefined, or else one more than its bucket
};

std::string gnuHashTable(const std::vector<Exported>& exported, const GnuHashHeader& header) {
    std::vector<std::uint64_t> filter(header.filter_words);
    std::vector<std::uint32_t> buckets(header.buckets);
    std::vector<std::uint32_t> chains;
    for (std::uint32_t i = 0; i < exported.size(); ++i) {
        const auto& [symbol, name, hash, place] = exported[i];
        if (place == 0)
            continue;
        filter[hash / 64 % filter.size()] |=
            std::uint64_t{1} << hash % 64 | std::uint64_t{1} << (hash >> header.shift % 32) % 64;
        if (buckets[place - 1] == 0)
            buckets[place - 1] = i + 1;
        const bool last = i + 1 == exported.size() || exported[i + 1].place != place;
        chains.push_back(last ? hash | 1 : hash & ~1U);
    }
    return cat(bytesOfAll(filter), bytesOfAll(buckets), bytesOfAll(chains));
}

std::string sysvHashTable(const std::vector<Exported>& exported) {
    const auto count = static_cast<std::uint32_t>(exported.size() + 1);
    std::vector<std::uint32_t> buckets(count);
    std::vector<std::uint32_t> chains(count);
    for (std::uint32_t i = 1; i < count; ++i)
        chains[i] = std::exchange(buckets[sysvHash(exported[i - 1].name) % count], i);
    return cat(bytesOf(count), bytesOf(count), bytesOfAll(buckets), bytesOfAll(chains));
}

/// Fills a region of the file from its start.
class Filler {
public:
    Filler(std::span<char> file, Region region)
        : room_(region.in({file.data(), file.size()}).size()), next_(file.data() + region.offset) {}

    /// Returns the copy.
    Bytes add(Bytes bytes) {
        if (bytes.size() > room_)
            throw Malformed("a part of it is longer than its section");
        room_ -= bytes.copy(next_, bytes.size());
        return {std::exchange(next_, next_ + bytes.size()), bytes.size()};
    }

    void finish(Bytes last = {}) {
        add(last);
        if (room_ != 0)
            throw Malformed("a part of it is shorter than its section");
    }

private:
    std::uint64_t room_;
    char* next_;
};

std::vector<Section> takeSections(ByteReader& in) {
    std::vector<Section> sections(
        withinLimit(in.varint(), in.rest().size() / sizeof(Section), "sections"));
    std::uint64_t end = 0;
    std::uint64_t displacement = 0;
    for (Section& section : sections) {
        section = in.fixed<Section>();
        section.offset += end;
        end = section.offset + section.size;
        if ((section.flags & kLoadedFlag) != 0) {
            displacement += section.address;
            section.address = section.offset + displacement;
        }
    }
    return sections;
}

/// Writes the names that the stream spells out, and says how much of their table that fills.
std::vector<Symbol> takeSymbols(ByteReader& in, const Layout& layout, std::size_t sections,
                                std::span<char> file, Region& spelled) {
    ByteReader text(in.string());
    ByteReader values(in.string());
    ByteReader sizes(in.string());
    std::vector<Symbol> symbols(
        withinLimit(layout.parts[kSymbols].size / sizeof(Symbol), sizes.rest().size(), "symbols"));
    std::vector<Bytes> names(symbols.size());
    Filler table(file, layout.names);
    ValuePredictor predictor(sections);
    spelled = {layout.names.offset, 0};
    std::uint64_t other = 0;
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        Symbol& symbol = symbols[i];
        symbol.info = text.fixed<std::uint8_t>();
        symbol.other = text.fixed<std::uint8_t>();
        symbol.section = text.fixed<std::uint16_t>();
        symbol.value = predictor.predict(symbol) + unzigzag(values.varint());
        symbol.size = sizes.varint();
        predictor.learn(symbol);
        const std::uint64_t naming = text.varint();
        if (naming == kByOffset) {
            symbol.name = static_cast<std::uint32_t>(values.varint());
            continue;
        }
        Bytes beginning;
        if (naming != kInFull) {
            const std::uint64_t from =
                naming == kFromPrevious ? i - 1 : other += unzigzag(naming - kFromOther);
            if (from >= i)
                throw Malformed("a symbol takes its name from a later one");
            beginning = slice(names[from], 0, names[from].size() - text.varint());
        }
        const Bytes ending = text.take(text.rest().find('\0') + 1);
        if (ending.empty())
            throw Malformed("a symbol's name has no end");
        names[i] = {table.add(beginning).data(), beginning.size() + ending.size() - 1};
        table.add(ending);
        symbol.name = static_cast<std::uint32_t>(spelled.size);
        spelled.size += names[i].size() + 1;
    }
    return symbols;
}

void expandNotes(Bytes escaped, std::span<const Bytes> names, Filler notes) {
    ByteReader in(escaped);
    std::uint64_t symbol = 0;
    for (std::size_t at = 0; (at = in.rest().find(kNameEscape)) != Bytes::npos;) {
        notes.add(in.take(at));
        const Bytes escape = in.take(1);
        const std::uint64_t step = in.varint();
        if (step == 0) {
            notes.add(escape);
            continue;
        }
        symbol += unzigzag(step - 1);
        if (symbol >= names.size())
            throw Malformed("its notes name a symbol that it does not have");
        notes.add(stringHeader(names[symbol].size()));
        notes.add(names[symbol]);
    }
    notes.finish(in.rest());
}

} // namespace

Layout::Layout(std::span<const Section> sections) {
    const auto first = [&](std::uint32_t type, std::uint64_t flags = 0) {
        const auto found = std::ranges::find_if(sections, [&](const Section& section) {
            return section.type == type && (section.flags & flags) == flags;
        });
        return found != sections.end() ? *found : Section{};
    };
    const auto whole = [](const Section& section) { return Region{section.offset, section.size}; };
    const auto linked = [&](const Section& table) {
        return table.size != 0 && table.link < sections.size() ? whole(sections[table.link])
                                                               : Region{};
    };
    const Section dynamic = first(kDynamicSymbolTable);
    const Section symbols = first(kSymbolTable).size != 0 ? first(kSymbolTable) : dynamic;
    parts[kDynamicSymbols] = whole(dynamic);
    parts[kDynamicNames] = linked(dynamic);
    if (const Section hash = first(kGnuHashTable); hash.size > sizeof(GnuHashHeader))
        parts[kGnuHash] = {hash.offset + sizeof(GnuHashHeader), hash.size - sizeof(GnuHashHeader)};
    parts[kSysvHash] = whole(first(kSysvHashTable));
    for (const Section& section : sections)
        if (section.type == kNoteList && section.size > parts[kNotes].size)
            parts[kNotes] = whole(section);
    parts[kSymbols] = {symbols.offset, symbols.size / sizeof(Symbol) * sizeof(Symbol)};
    const Section code = first(kProgramBits, kExecutableFlag);
    parts[kCode] = {code.offset, code.size / 4 * 4};
    names = linked(symbols);
}

std::uint64_t ValuePredictor::predict(const Symbol& symbol) const {
    constexpr std::uint64_t kKernelAlignment = 256;
    if (symbol.section >= ends_.size())
        return 0;
    return alignUp(ends_[symbol.section], symbol.isFunction() ? kKernelAlignment : 1);
}

void ValuePredictor::learn(const Symbol& symbol) {
    if (symbol.section < ends_.size())
        ends_[symbol.section] = symbol.value + symbol.size;
}

std::vector<Bytes> namesOf(std::span<const Symbol> symbols, const Layout& layout, Bytes file) {
    const Bytes table = layout.names.in(file);
    std::vector<Bytes> names;
    names.reserve(symbols.size());
    std::uint64_t total = 0;
    for (const Symbol& symbol : symbols) {
        names.push_back(slice(table, symbol.name, table.find('\0', symbol.name) - symbol.name));
        withinLimit(total += names.back().size(), file.size(), "bytes of symbols' names");
    }
    return names;
}

std::array<std::string, kDerivedParts> deriveParts(std::span<const Symbol> symbols,
                                                   std::span<const Bytes> names,
                                                   const Layout& layout, Bytes file,
                                                   unsigned wanted) {
    const Region hash_table = layout.parts[kGnuHash];
    GnuHashHeader header{1, 0, 0, 0};
    if (hash_table.size != 0) {
        header = load<GnuHashHeader>(file, hash_table.offset - sizeof header);
        if (header.buckets == 0 || header.filter_words == 0 ||
            4ULL * header.buckets + 8ULL * header.filter_words > hash_table.in(file).size())
            throw Malformed("its GNU hash table is impossible");
    }
    std::array<std::string, kDerivedParts> parts{std::string(sizeof(Symbol), '\0'),
                                                 std::string(1, '\0')};
    std::vector<Exported> exported;
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        if (symbols[i].isLocal())
            continue;
        const std::uint32_t hash = gnuHash(names[i]);
        const bool hashed = symbols[i].section != 0 && hash_table.size != 0;
        exported.push_back({symbols[i], names[i], hash, hashed ? hash % header.buckets + 1 : 0});
        exported.back().symbol.name = static_cast<std::uint32_t>(parts[kDynamicNames].size());
        parts[kDynamicNames].append(names[i]) += '\0';
    }
    std::ranges::stable_sort(exported, {}, &Exported::place);
    for (const Exported& each : exported)
        parts[kDynamicSymbols] += bytesOf(each.symbol);
    if ((wanted >> kGnuHash & 1) != 0 && hash_table.size != 0)
        parts[kGnuHash] = gnuHashTable(exported, header);
    if ((wanted >> kSysvHash & 1) != 0)
        parts[kSysvHash] = sysvHashTable(exported);
    return parts;
}

void shiftDescriptors(std::span<const Section> sections, std::span<const Symbol> symbols,
                      std::span<char> file, int sign) {
    constexpr std::uint64_t kDescriptorSize = 64;
    constexpr std::uint64_t kDistanceAt = 16;
    for (std::size_t i = 1; i < symbols.size(); ++i) {
        const Symbol& descriptor = symbols[i];
        if (!symbols[i - 1].isFunction() || descriptor.isFunction() ||
            descriptor.size != kDescriptorSize || descriptor.section >= sections.size())
            continue;
        const Section& section = sections[descriptor.section];
        if (section.type != kProgramBits || section.flags != kLoadedFlag)
            continue;
        const std::uint64_t at = descriptor.value - section.address + section.offset + kDistanceAt;
        const std::uint64_t shifted =
            load<std::uint64_t>({file.data(), file.size()}, at) +
            static_cast<std::uint64_t>(sign) * (symbols[i - 1].value - descriptor.value);
        std::memcpy(file.data() + at, &shifted, sizeof shifted);
    }
}

std::string stringHeader(std::size_t length) {
    if (length < 256)
        return {'\xd9', static_cast<char>(length)};
    return {'\xda', static_cast<char>(length >> 8), static_cast<char>(length)};
}

std::vector<Region> gapsBetween(std::vector<Region> regions, std::uint64_t file_size) {
    std::erase_if(regions, [](const Region& region) { return region.size == 0; });
    std::ranges::sort(regions, {}, &Region::offset);
    regions.push_back({file_size, 0});
    std::vector<Region> gaps;
    std::uint64_t end = 0;
    for (const Region& region : regions) {
        if (region.offset < end || !fits(region.offset, region.size, file_size))
            throw Malformed("its sections overlap, or lie beyond its end");
        gaps.push_back({end, region.offset - end});
        end = region.offset + region.size;
    }
    return gaps;
}

std::span<char> join(Bytes data, std::span<char> file) {
    ByteReader in(data);
    const auto taken =
        static_cast<unsigned>(withinLimit(in.varint(), (1U << kParts) - 1, "for its parts"));
    const std::vector<Section> sections = takeSections(in);
    const Region headers{file.size() - in.varint(), sections.size() * sizeof(Section)};
    Layout layout(sections);
    std::vector<Region> regions{headers, {}};
    std::array<Region, kParts> parts{};
    for (unsigned part = 0; part < kParts; ++part)
        if ((taken >> part & 1) != 0)
            regions.push_back(parts[part] = layout.parts[part]);
    if (parts[kSymbols].size == 0)
        layout.parts[kSymbols] = layout.names = {};
    const std::vector<Symbol> symbols = takeSymbols(in, layout, sections.size(), file, regions[1]);
    const Bytes notes = in.string();
    for (const Region& gap : gapsBetween(regions, file.size()))
        Filler(file, gap).finish(in.take(gap.size));
    if (!in.done())
        throw Malformed("its data is longer than the object");
    Filler(file, headers).finish(bytesOfAll(sections));
    Filler(file, parts[kSymbols]).finish(bytesOfAll(symbols));

    const Bytes so_far(file.data(), file.size());
    // What is read from here on must not lie in a part that is yet to be made.
    const Region hash_header{layout.parts[kGnuHash].offset - sizeof(GnuHashHeader),
                             layout.parts[kGnuHash].size != 0 ? sizeof(GnuHashHeader) : 0};
    regions[1] = layout.names;
    regions.push_back(hash_header);
    gapsBetween(regions, file.size());
    const std::vector<Bytes> names = namesOf(symbols, layout, so_far);
    expandNotes(notes, names, Filler(file, parts[kNotes]));
    if (taken % (1U << kDerivedParts) != 0) {
        const auto derived = deriveParts(symbols, names, layout, so_far, taken);
        for (unsigned part = 0; part < kDerivedParts; ++part)
            if (parts[part].size != 0)
                Filler(file, parts[part]).finish(derived[part]);
    }
    shiftDescriptors(sections, symbols, file, 1);
    return parts[kCode].size != 0 ? file.subspan(parts[kCode].offset, parts[kCode].size)
                                  : std::span<char>{};
}

} // namespace rocm_ck::host::pack::elf
