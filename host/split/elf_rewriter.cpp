#include "split/elf_rewriter.hpp"

#include "split/header_room.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace rocm_ck::host {
namespace {

constexpr std::uint64_t kTableAlignment = 8;

std::uint64_t largestAlignment(const HostElf& elf) {
    std::uint64_t alignment = kPageSize;
    for (const Elf64_Phdr& segment : elf.segments)
        if (segment.p_type == PT_LOAD)
            alignment = std::max(alignment, segment.p_align);
    return alignment;
}

/// Where the last section or segment ends.
std::uint64_t contentsEnd(const HostElf& elf) {
    std::uint64_t end = elf.header.e_phoff + bytesOfArray(elf.segments).size();
    for (const Elf64_Shdr& section : elf.sections)
        end = std::max(end, hasBytes(section) ? endOf(section) : 0);
    for (const Elf64_Phdr& segment : elf.segments)
        end = std::max(end, segment.p_filesz > 0 ? endOf(segment) : 0);
    return end;
}

void refuseWhatWouldBreak(const FatBinary& fat) {
    const HostElf& elf = fat.elf;
    const Elf64_Shdr& code = elf.sections[fat.section];
    std::size_t overlapping = 0;
    for (const Elf64_Phdr& segment : elf.segments) {
        if (segment.p_filesz > 0 && segment.p_offset < endOf(code) &&
            endOf(segment) > code.sh_offset && ++overlapping > 1)
            throw Malformed("its device code lies in more than one segment");
        if (segment.p_type == PT_INTERP && elf.header.e_phoff > code.sh_offset)
            throw Malformed("another tool has moved its program headers behind its device code");
    }
    const Elf64_Shdr& names = elf.sections[elf.header.e_shstrndx];
    if (isLoaded(names) || names.sh_type != SHT_STRTAB)
        throw Malformed("its section names are not in a table of their own");
    const std::uint64_t end =
        std::max(contentsEnd(elf), elf.header.e_shoff + bytesOfArray(elf.sections).size());
    fat.file.stream(end, fat.file.size() - end, [&](Bytes piece) {
        if (piece.find_first_not_of('\0') != Bytes::npos)
            throw Malformed(fat.file.size() - end,
                            " bytes follow its last section, such as a signature or an archive");
    });
}

void advance(Elf64_Phdr& segment, std::uint64_t bytes) {
    segment.p_offset += bytes;
    segment.p_vaddr += bytes;
    segment.p_paddr += bytes;
}

bool pointsToTable(const Elf64_Dyn& entry) {
    constexpr std::array kTags{DT_HASH,   DT_GNU_HASH, DT_SYMTAB, DT_STRTAB,
                               DT_VERSYM, DT_VERNEED,  DT_VERDEF};
    return std::ranges::find(kTags, entry.d_tag) != kTags.end();
}

} // namespace

struct ElfRewriter::Plan {
    std::size_t load = 0;           ///< the segment that holds the device code
    std::uint64_t header_bytes = 0; ///< by which the program headers grow
    HeaderRoom room;
    std::set<std::size_t> tables; ///< sections that need a new place
    bool tables_in_place_of_code = false;
    std::uint64_t used_end = 0; ///< of what takes the place of the device code
    std::uint64_t cut = 0;      ///< by which everything behind it moves down in the file
    bool divides = false;       ///< the segment goes on behind the cut
};

ElfRewriter::ElfRewriter(const FatBinary& fat, OutputFile& out)
    : fat_(fat), out_(out), elf_(fat.elf) {
    refuseWhatWouldBreak(fat);
    copy(0, elf_.sections[fat.section].sh_offset);
}

void ElfRewriter::copy(std::uint64_t begin, std::uint64_t end) {
    fat_.file.stream(begin, end - begin, [this](Bytes piece) { out_.write(piece); });
}

std::string& ElfRewriter::edit(std::size_t section) {
    if (section >= elf_.sections.size() || section == fat_.section ||
        !hasBytes(original().sections[section]))
        throw Malformed("it refers to section ", section, ", which is not a table");
    const auto [entry, is_new] = edited_.try_emplace(section);
    const Elf64_Shdr& header = original().sections[section];
    if (is_new)
        entry->second = fat_.file.read(header.sh_offset, header.sh_size).view();
    return entry->second;
}

/// `change(symbol)` says whether it did. Tables are held in memory only if they change.
template <class Change>
void ElfRewriter::changeSymbols(Change change) {
    for (std::size_t i = 0; i < elf_.sections.size(); ++i) {
        const Elf64_Shdr& table = original().sections[i];
        if (!hasBytes(table) || (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM))
            continue;
        const Buffer bytes =
            edited_.contains(i) ? Buffer(edit(i)) : fat_.file.read(table.sh_offset, table.sh_size);
        for (std::uint64_t at = 0; at < bytes.size(); at += sizeof(Elf64_Sym))
            if (auto symbol = load<Elf64_Sym>(bytes.view(), at); change(symbol))
                put({i, at}, symbol);
    }
}

void ElfRewriter::redirect(std::uint32_t magic, const std::vector<std::uint64_t>& addresses) {
    for (const WrapperSite& site : fat_.wrappers) {
        const Wrapper wrapper{magic, 1, addresses[site.bundle],
                              magic == Wrapper::kSplit ? site.bundle : site.value.index};
        wrappers_.push_back(wrapper);
        put(site.place, wrapper);
        if (!site.relocation)
            continue;
        auto entry = load<Elf64_Rela>(edit(site.relocation->section), site.relocation->offset);
        entry.r_info = R_X86_64_RELATIVE;
        entry.r_addend = static_cast<std::int64_t>(wrapper.pointer);
        put(*site.relocation, entry);
    }
    changeSymbols([&](Elf64_Sym& symbol) {
        if (symbol.st_shndx != fat_.section)
            return false;
        symbol.st_value = addresses[fat_.bundleAt(symbol.st_value).value_or(0)];
        symbol.st_size = 0;
        return true;
    });
}

ElfRewriter::Plan ElfRewriter::plan(bool tables_in_place_of_code) {
    const Elf64_Shdr& code = original().sections[fat_.section];
    const std::uint64_t alignment = largestAlignment(original());
    Plan plan;
    plan.load = loadHolding(original(), code.sh_offset, code.sh_size).value_or(0);
    plan.tables_in_place_of_code = tables_in_place_of_code;
    const Elf64_Phdr& load = original().segments[plan.load];
    const bool goes_on = load.p_vaddr + load.p_memsz > code.sh_addr + code.sh_size;
    const bool cuts = endOf(code) - out_.size() >= alignment;
    plan.divides = cuts && goes_on;
    plan.header_bytes =
        sizeof(Elf64_Phdr) * ((plan.divides ? 1 : 0) + (tables_in_place_of_code ? 0 : 1));
    plan.room = planHeaderRoom(original(), plan.header_bytes);
    if (plan.room.evicted)
        plan.tables.insert(*plan.room.evicted);
    for (const auto& [section, bytes] : edited_)
        if (bytes.size() > original().sections[section].sh_size)
            plan.tables.insert(section);
    plan.used_end = out_.size();
    if (tables_in_place_of_code) {
        for (const std::size_t table : plan.tables)
            plan.used_end = alignUp(plan.used_end, kTableAlignment) + edit(table).size();
        if (plan.used_end + (cuts ? alignment : 0) > endOf(code))
            return this->plan(false);
    }
    plan.cut = (endOf(code) - plan.used_end) / alignment * alignment;
    return plan;
}

void ElfRewriter::cutPages(const Plan& plan) {
    if (plan.cut == 0)
        return;
    const Elf64_Shdr& code = original().sections[fat_.section];
    const auto shift = [&](std::uint64_t& offset) {
        if (offset >= endOf(code))
            offset -= plan.cut;
        else
            offset = std::min(offset, plan.used_end);
    };
    Elf64_Phdr rest = elf_.segments[plan.load];
    // strip expects a segment to start with a section.
    std::uint64_t resume = endOf(rest);
    for (const Elf64_Shdr& section : original().sections)
        if (hasBytes(section) && section.sh_offset >= endOf(code))
            resume = std::min(resume, section.sh_offset);
    const std::uint64_t skipped = resume - rest.p_offset;
    advance(rest, skipped);
    rest.p_filesz -= skipped;
    rest.p_memsz -= skipped;

    Elf64_Phdr& first = elf_.segments[plan.load];
    first.p_filesz = first.p_memsz = plan.used_end - first.p_offset;
    if (plan.divides)
        elf_.segments.insert(elf_.segments.begin() + static_cast<std::ptrdiff_t>(plan.load) + 1,
                             rest);
    for (Elf64_Phdr& segment : elf_.segments)
        shift(segment.p_offset);
    for (Elf64_Shdr& section : elf_.sections)
        shift(section.sh_offset);
    shift(elf_.header.e_phoff);
}

void ElfRewriter::slideSections(const Plan& plan) {
    // Backwards, so that a segment that has moved is not taken for the next section's.
    for (std::size_t n = plan.room.slid.size(); n-- > 0;) {
        edit(plan.room.slid[n]);
        Elf64_Shdr& section = elf_.sections[plan.room.slid[n]];
        for (Elf64_Phdr& segment : elf_.segments)
            if (segment.p_type != PT_LOAD && segment.p_filesz > 0 &&
                segment.p_offset == section.sh_offset)
                advance(segment, plan.header_bytes);
        section.sh_offset += plan.header_bytes;
        section.sh_addr += plan.header_bytes;
    }
}

void ElfRewriter::placeTables(const Plan& plan, std::uint64_t offset, std::uint64_t address) {
    for (const std::size_t table : plan.tables) {
        Elf64_Shdr& section = elf_.sections[table];
        section.sh_offset = alignUp(out_.size(), kTableAlignment);
        section.sh_addr = address + section.sh_offset - offset;
        section.sh_size = edit(table).size();
        out_.padTo(endOf(section));
    }
}

void ElfRewriter::addSegmentForTables(const Plan& plan) {
    std::uint64_t top = 0;
    for (const Elf64_Phdr& segment : original().segments)
        if (segment.p_type == PT_LOAD)
            top = segment.p_vaddr + segment.p_memsz;
    const std::uint64_t alignment = largestAlignment(original());
    const std::uint64_t offset = alignUp(out_.size(), kTableAlignment);
    const std::uint64_t address = alignUp(top, alignment) + offset % alignment;
    out_.padTo(offset);
    placeTables(plan, offset, address);
    const std::uint64_t size = out_.size() - offset;
    auto behind_loads = elf_.segments.end();
    while (std::prev(behind_loads)->p_type != PT_LOAD)
        --behind_loads;
    elf_.segments.insert(behind_loads,
                         {PT_LOAD, PF_R, offset, address, address, size, size, alignment});
}

void ElfRewriter::followMovedSections() {
    std::map<std::uint64_t, std::uint64_t> moved;
    for (std::size_t i = 0; i < elf_.sections.size(); ++i)
        if (elf_.sections[i].sh_addr != original().sections[i].sh_addr)
            moved[original().sections[i].sh_addr] = elf_.sections[i].sh_addr;
    changeSymbols([&](Elf64_Sym& symbol) {
        const std::size_t i = symbol.st_shndx;
        if (i >= elf_.sections.size())
            return false;
        const std::uint64_t distance = elf_.sections[i].sh_addr - original().sections[i].sh_addr;
        symbol.st_value += distance;
        return distance != 0;
    });
    for (std::size_t i = 0; i < elf_.sections.size(); ++i) {
        if (elf_.sections[i].sh_type != SHT_DYNAMIC)
            continue;
        for (std::uint64_t at = 0; at < edit(i).size(); at += sizeof(Elf64_Dyn)) {
            auto entry = load<Elf64_Dyn>(edit(i), at);
            if (!pointsToTable(entry) || !moved.contains(entry.d_un.d_ptr))
                continue;
            entry.d_un.d_ptr = moved[entry.d_un.d_ptr];
            put({i, at}, entry);
        }
    }
}

void ElfRewriter::writeChanges(const Plan& plan) {
    const std::uint64_t code_end = endOf(original().sections[fat_.section]);
    for (const auto& [section, bytes] : edited_) {
        const Elf64_Shdr& old = original().sections[section];
        const std::uint64_t offset = old.sh_offset - (old.sh_offset >= code_end ? plan.cut : 0);
        if (offset != elf_.sections[section].sh_offset)
            out_.overwrite(offset, std::string(old.sh_size, '\0'));
    }
    for (const auto& [section, bytes] : edited_)
        out_.overwrite(elf_.sections[section].sh_offset, bytes);

    if (elf_.segments.size() >= PN_XNUM)
        throw Malformed("it has too many segments");
    elf_.header.e_phnum = static_cast<Elf64_Half>(elf_.segments.size());
    for (Elf64_Phdr& segment : elf_.segments)
        if (segment.p_type == PT_PHDR)
            segment.p_filesz = segment.p_memsz = bytesOfArray(elf_.segments).size();
    elf_.header.e_shoff = alignUp(out_.size(), kTableAlignment);
    out_.padTo(elf_.header.e_shoff);
    out_.write(bytesOfArray(elf_.sections));
    out_.overwrite(elf_.header.e_phoff, bytesOfArray(elf_.segments));
    out_.overwrite(0, bytesOf(elf_.header));
}

void ElfRewriter::finish(std::string_view name) {
    const Elf64_Shdr& code = original().sections[fat_.section];
    const std::uint64_t size = out_.size() - code.sh_offset;
    if (size > code.sh_size)
        throw Malformed("what replaces its device code needs ", size, " bytes, and only ",
                        code.sh_size, " are there");
    const Plan layout = plan(true);
    elf_.sections[fat_.section].sh_size = size;
    cutPages(layout);
    slideSections(layout);
    if (layout.tables_in_place_of_code)
        placeTables(layout, code.sh_offset, code.sh_addr);
    out_.padTo(endOf(code) - layout.cut);
    copy(endOf(code), contentsEnd(original()));
    if (!layout.tables_in_place_of_code)
        addSegmentForTables(layout);
    followMovedSections();

    if (name != kFatbinSection) {
        std::string& names = edit(elf_.header.e_shstrndx);
        elf_.sections[fat_.section].sh_name = static_cast<Elf64_Word>(names.size());
        names += cat(name, '\0');
        Elf64_Shdr& table = elf_.sections[elf_.header.e_shstrndx];
        if (endOf(table) != out_.size())
            table.sh_offset = out_.size();
        table.sh_size = names.size();
        out_.padTo(endOf(table));
    }
    writeChanges(layout);
}

void ElfRewriter::verify(const File& written) const {
    const HostElf elf(written);
    checkLayout(elf, written.size());
    if (bytesOfArray(elf.segments) != bytesOfArray(elf_.segments) ||
        bytesOfArray(elf.sections) != bytesOfArray(elf_.sections))
        throw Malformed("the copy's headers came out wrong");
    for (std::size_t i = 0; i < elf.sections.size(); ++i) {
        const Elf64_Shdr& section = elf.sections[i];
        if (i == fat_.section || !hasBytes(section))
            continue;
        const auto changed = edited_.find(i);
        std::uint64_t at = 0;
        written.stream(section.sh_offset, section.sh_size, [&](Bytes piece) {
            const Buffer wanted =
                changed != edited_.end()
                    ? Buffer(slice(changed->second, at, piece.size()))
                    : fat_.file.read(original().sections[i].sh_offset + at, piece.size());
            if (piece != wanted.view())
                throw Malformed("section ", i, " of the copy came out wrong");
            at += piece.size();
        });
    }
    const auto same = [](const WrapperSite& site, const Wrapper& wanted) {
        return bytesOf(site.value) == bytesOf(wanted);
    };
    if (!std::ranges::equal(readWrappers(written, elf, elf.sections[fat_.section]), wrappers_,
                            same))
        throw Malformed("the copy's wrappers came out wrong");
    if (fat_.file.changedSinceOpened())
        throw Malformed("it changed while it was being read");
}

} // namespace rocm_ck::host
