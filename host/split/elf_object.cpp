#include "split/elf_object.hpp"

#include "split/elf_layout.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host {
namespace {

/// Nothing is loaded from an object file, so its sections are simply laid out anew.
class ObjectRewriter {
public:
    ObjectRewriter(const File& file, const HostElf& elf, OutputFile& out)
        : file_(file), elf_(elf), out_(out), base_(out.size()), sections_(elf.sections) {}

    void write(std::span<const FatSection> code, const Replacement& replacement) {
        refuseWhatWouldBreak();
        Elf64_Ehdr header = elf_.header;
        out_.write(bytesOf(header));
        for (const FatSection& section : code) {
            const std::uint64_t start = begin(section.number);
            std::vector<std::uint64_t> starts = replacement.write(section, out_);
            starts.push_back(section.address + out_.size() - start);
            sections_[section.number].sh_size = out_.size() - start;
            moves_[section.number] = {&section, std::move(starts)};
        }
        readSymbols();
        for (std::size_t i = 0; i < sections_.size(); ++i)
            if (!moves_.contains(i) && sections_[i].sh_type != SHT_NULL)
                writeSection(i);
        header.e_shoff = alignUp(out_.size() - base_, alignof(Elf64_Shdr));
        out_.padTo(base_ + header.e_shoff);
        out_.write(bytesOfArray(sections_));
        out_.overwrite(base_, bytesOf(header));
    }

private:
    struct Move {
        const FatSection* section = nullptr;
        std::vector<std::uint64_t> starts; ///< of each bundle in the copy, and then their end
    };

    /// A symbol in device code, as it was.
    struct CodeSymbol {
        const Move* move = nullptr;
        std::uint64_t value = 0;
    };

    void refuseWhatWouldBreak() const {
        constexpr std::uint32_t kCompactRelocations = 0x40000014;
        if (elf_.header.e_type != ET_REL || !elf_.segments.empty())
            throw Malformed("it is neither an object file, an executable nor a shared library");
        std::uint64_t bytes = 0;
        for (const Elf64_Shdr& section : sections_) {
            if (section.sh_type == SHT_REL || section.sh_type == kCompactRelocations)
                throw Malformed("it has relocations of another kind than RELA");
            if (hasBytes(section))
                bytes += elf_.locate(section.sh_offset, section.sh_size).size;
            if (bytes > elf_.range.size)
                throw Malformed("its sections overlap");
        }
    }

    template <class T>
    std::vector<T> table(const Elf64_Shdr& section) const {
        if (section.sh_size % sizeof(T) != 0)
            throw Malformed("its section ", elf_.nameOf(section), " ends within an entry");
        return loadArray<T>(elf_.read(file_, section.sh_offset, section.sh_size).view());
    }

    std::uint64_t begin(std::size_t number) {
        Elf64_Shdr& section = sections_[number];
        const std::uint64_t alignment = hasBytes(section) ? section.sh_addralign : 1;
        section.sh_offset =
            alignUp(out_.size() - base_, std::clamp<std::uint64_t>(alignment, 1, kPageSize));
        out_.padTo(base_ + section.sh_offset);
        return out_.size();
    }

    /// The place in `starts` of what is at this offset in the section.
    static std::size_t follow(const Move& move, std::uint64_t offset) {
        if (offset == move.section->range.size)
            return move.starts.size() - 1;
        if (const auto bundle = move.section->bundleAt(move.section->address + offset))
            return *bundle;
        throw Malformed("something refers to the inside of its device code, at byte ", offset,
                        " of ", move.section->name);
    }

    void readSymbols() {
        const auto symbols = std::ranges::find(elf_.sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
        if (symbols == elf_.sections.end())
            return;
        symbol_table_ = static_cast<std::size_t>(symbols - elf_.sections.begin());
        symbols_ = table<Elf64_Sym>(*symbols);
        const auto extra = std::ranges::find(elf_.sections, SHT_SYMTAB_SHNDX, &Elf64_Shdr::sh_type);
        const std::vector<Elf64_Word> large_numbers =
            extra != elf_.sections.end() ? table<Elf64_Word>(*extra) : std::vector<Elf64_Word>{};
        for (std::size_t i = 0; i < symbols_.size(); ++i) {
            Elf64_Sym& symbol = symbols_[i];
            std::size_t number = symbol.st_shndx < SHN_LORESERVE ? symbol.st_shndx : SHN_UNDEF;
            if (symbol.st_shndx == SHN_XINDEX && i < large_numbers.size())
                number = large_numbers[i];
            const auto found = moves_.find(number);
            if (found == moves_.end())
                continue;
            const Move& move = found->second;
            in_code_[i] = {&move, symbol.st_value};
            if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION)
                continue;
            const std::size_t place = follow(move, symbol.st_value);
            const std::uint64_t next = move.starts[std::min(place + 1, move.starts.size() - 1)];
            symbol.st_value = move.starts[place] - move.section->address;
            symbol.st_size = std::min(symbol.st_size, next - move.starts[place]);
        }
    }

    void writeRelocations(const Elf64_Shdr& section) {
        if (moves_.contains(section.sh_info))
            throw Malformed("its device code has relocations");
        std::vector<Elf64_Rela> entries = table<Elf64_Rela>(section);
        for (Elf64_Rela& entry : entries) {
            const auto found = in_code_.find(ELF64_R_SYM(entry.r_info));
            // An addend just below zero allows for an instruction's length, and means the symbol.
            if (found == in_code_.end() || (entry.r_addend < 0 && entry.r_addend >= -8))
                continue;
            const auto& [move, value] = found->second;
            const std::uint64_t target =
                move->starts[follow(*move, value + static_cast<std::uint64_t>(entry.r_addend))];
            entry.r_addend = static_cast<std::int64_t>(target - move->section->address -
                                                       symbols_[found->first].st_value);
        }
        out_.write(bytesOfArray(entries));
    }

    void writeSection(std::size_t number) {
        const Elf64_Shdr& old = elf_.sections[number];
        begin(number);
        if (number == symbol_table_)
            out_.write(bytesOfArray(symbols_));
        else if (old.sh_type == SHT_RELA)
            writeRelocations(old);
        else if (hasBytes(old))
            file_.stream(elf_.range.offset + old.sh_offset, old.sh_size,
                         [this](Bytes piece) { out_.write(piece); });
    }

    const File& file_;
    const HostElf& elf_;
    OutputFile& out_;
    std::uint64_t base_;
    std::vector<Elf64_Shdr> sections_; ///< as they will be written
    std::map<std::size_t, Move> moves_;
    std::optional<std::size_t> symbol_table_;
    std::vector<Elf64_Sym> symbols_;
    std::map<std::size_t, CodeSymbol> in_code_;
};

} // namespace

void rewriteObject(const File& file, const HostElf& elf, std::span<const FatSection> code,
                   const Replacement& replacement, OutputFile& out) {
    ObjectRewriter(file, elf, out).write(code, replacement);
}

} // namespace rocm_ck::host
