#include "pack/elf_streams_writer.hpp"

#include "pack/elf_streams.hpp"

#include <elf.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace rocm_ck::host::pack::elf {
namespace {

/// Shorter names cost less to repeat than to refer to.
constexpr std::size_t kLongName = 32;

template <class T>
std::vector<T> tableIn(Bytes bytes) {
    std::vector<T> table(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(table.data()), table.size() * sizeof(T));
    return table;
}

void putSections(std::string& out, const std::vector<Section>& sections) {
    putVarint(out, sections.size());
    std::uint64_t end = 0;
    std::uint64_t displacement = 0;
    for (const Section& section : sections) {
        Section stored = section;
        stored.offset -= std::exchange(end, section.offset + section.size);
        if ((section.flags & SHF_ALLOC) != 0)
            stored.address -=
                section.offset + std::exchange(displacement, section.address - section.offset);
        out += bytesOf(stored);
    }
}

/// A kernel has up to a dozen symbols, whose names differ only after their last dot.
class NameSpeller {
public:
    void spell(std::string& text, std::size_t index, Bytes name) {
        const Bytes stem = name.substr(0, name.rfind('.'));
        const auto [first, is_new] = firsts_.try_emplace(stem, index, name);
        if (stem.size() < kLongName || is_new) {
            putVarint(text, kInFull);
            text += name;
        } else {
            const bool follows = previous_.first + 1 == index && previous_.second.starts_with(stem);
            const auto [from, from_name] = follows ? previous_ : first->second;
            putVarint(text, follows ? std::uint64_t{kFromPrevious}
                                    : kFromOther + zigzag(from - std::exchange(other_, from)));
            putVarint(text, from_name.size() - stem.size());
            text += name.substr(stem.size());
        }
        text += '\0';
        previous_ = {index, name};
    }

private:
    using Named = std::pair<std::size_t, Bytes>;
    std::unordered_map<Bytes, Named> firsts_; ///< by stem
    Named previous_;
    std::uint64_t other_ = 0;
};

/// Returns how many bytes at the start of the string table this spells out.
std::uint64_t putSymbols(std::string& out, std::span<const Symbol> symbols,
                         std::span<const Bytes> names, std::size_t sections) {
    std::string text;
    std::string values;
    std::string sizes;
    ValuePredictor predictor(sections);
    NameSpeller speller;
    std::uint64_t spelled = 0;
    for (std::size_t i = 0; i < symbols.size(); ++i) {
        const Symbol& symbol = symbols[i];
        text += bytesOf(symbol).substr(offsetof(Symbol, info), 4);
        putVarint(values, zigzag(symbol.value - predictor.predict(symbol)));
        putVarint(sizes, symbol.size);
        predictor.learn(symbol);
        if (symbol.name == spelled) {
            speller.spell(text, i, names[i]);
            spelled += names[i].size() + 1;
        } else {
            putVarint(text, kByOffset);
            putVarint(values, symbol.name);
        }
    }
    for (const std::string* column : {&text, &values, &sizes})
        putString(out, *column);
    return spelled;
}

std::string escapeNames(Bytes notes, std::span<const Bytes> names) {
    constexpr std::size_t kLongestString = 0xffff;
    std::unordered_map<Bytes, std::uint64_t> numbers;
    for (std::size_t i = 0; i < names.size(); ++i)
        if (names[i].size() >= kLongName && names[i].size() <= kLongestString)
            numbers[names[i]] = i;
    std::string out;
    std::uint64_t last = 0;
    while (!notes.empty()) {
        if (const std::size_t header = notes[0] == '\xd9'   ? 2
                                       : notes[0] == '\xda' ? 3
                                                            : 0;
            header != 0 && notes.size() > header) {
            const std::size_t length = load<std::uint8_t>(notes, header - 1) +
                                       (header - 2) * 256 * load<std::uint8_t>(notes, 1);
            const auto found = numbers.find(notes.substr(header, length));
            if (found != numbers.end() && notes.starts_with(stringHeader(found->first.size()))) {
                out += kNameEscape;
                putVarint(out, 1 + zigzag(found->second - std::exchange(last, found->second)));
                notes.remove_prefix(header + found->first.size());
                continue;
            }
        }
        out += notes[0];
        if (notes[0] == kNameEscape)
            putVarint(out, 0);
        notes.remove_prefix(1);
    }
    return out;
}

Streams streamsOf(Bytes file, const Elf64_Ehdr& header) {
    const Region headers{header.e_shoff, header.e_shnum * sizeof(Section)};
    const std::vector<Section> sections = tableIn<Section>(headers.in(file));
    const Layout layout(sections);
    const std::vector<Symbol> symbols = tableIn<Symbol>(layout.parts[kSymbols].in(file));
    const std::vector<Bytes> names = namesOf(symbols, layout, file);

    unsigned taken =
        1U << kSymbols | 1U << kNotes | (header.e_machine == EM_AMDGPU ? 1U << kCode : 0);
    const auto derived = deriveParts(symbols, names, layout, file, ~0U);
    // Without a full symbol table, the dynamic one is what all else is derived from.
    const bool only_dynamic = layout.parts[kSymbols].offset == layout.parts[kDynamicSymbols].offset;
    for (unsigned part = only_dynamic ? kGnuHash : 0; part < kDerivedParts; ++part)
        if (derived[part] == layout.parts[part].in(file))
            taken |= 1U << part;

    Streams streams;
    putVarint(streams.data, taken);
    putSections(streams.data, sections);
    putVarint(streams.data, file.size() - headers.offset);
    std::vector<Region> regions{
        headers, {layout.names.offset, putSymbols(streams.data, symbols, names, sections.size())}};
    putString(streams.data, escapeNames(layout.parts[kNotes].in(file), names));
    for (unsigned part = 0; part < kParts; ++part)
        if ((taken >> part & 1) != 0)
            regions.push_back(layout.parts[part]);
    std::string shifted(file);
    shiftDescriptors(sections, symbols, shifted, -1);
    for (const Region& gap : gapsBetween(regions, file.size()))
        streams.data += gap.in(shifted);
    if ((taken >> kCode & 1) != 0)
        streams.code = layout.parts[kCode].in(file);
    return streams;
}

} // namespace

std::optional<Streams> takeApart(Bytes file) {
    if (!file.starts_with(ELFMAG) || file.size() < sizeof(Elf64_Ehdr) ||
        file[EI_CLASS] != ELFCLASS64)
        return std::nullopt;
    try {
        Streams streams = streamsOf(file, load<Elf64_Ehdr>(file));
        std::string joined(file.size(), '\0');
        std::ranges::copy(streams.code, join(streams.data, joined).begin());
        if (joined == file && streams.data.size() <= file.size())
            return streams;
    } catch (const Malformed&) {
        return std::nullopt;
    }
    return std::nullopt;
}

} // namespace rocm_ck::host::pack::elf
