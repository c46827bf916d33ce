#include "split/elf_rewriter.hpp"

#include "split/cuda_table.hpp"

#include <algorithm>
#include <array>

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
    for (const FatSection& code : fat.code) {
        std::size_t overlapping = 0;
        for (const Elf64_Phdr& segment : elf.segments) {
            if (segment.p_filesz > 0 && segment.p_offset < code.range.end() &&
                endOf(segment) > code.range.offset && ++overlapping > 1)
                throw Malformed("its device code lies in more than one segment");
            if (segment.p_type == PT_INTERP && elf.header.e_phoff > code.range.offset)
                throw Malformed(
                    "another tool has moved its program headers behind its device code");
        }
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

ElfRewriter::ElfRewriter(const FatBinary& fat, const Replacement& replacement, OutputFile& out)
    : fat_(fat), replacement_(replacement), out_(out), elf_(fat.elf),
      alignment_(largestAlignment(fat.elf)), wrappers_(fat.wrappers.size()) {
    refuseWhatWouldBreak(fat);
}

void ElfRewriter::copy(std::uint64_t begin, std::uint64_t end) {
    fat_.file.stream(begin, end - begin, [this](Bytes piece) { out_.write(piece); });
}

std::string& ElfRewriter::edit(std::size_t section) {
    if (section >= elf_.sections.size() || fat_.codeSection(section) != nullptr ||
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

void ElfRewriter::redirect(const FatSection& section, const std::vector<std::uint64_t>& addresses) {
    const bool split = replacement_.marker != nullptr;
    for (std::size_t i = 0; i < fat_.wrappers.size(); ++i) {
        const WrapperSite& site = fat_.wrappers[i];
        if (!within(site.unit, section.first_unit, addresses.size()))
            continue;
        wrappers_[i] = site.redirected(addresses[site.unit - section.first_unit], split);
        put(site.place, wrappers_[i]);
        if (!site.relocation)
            continue;
        auto entry = load<Elf64_Rela>(edit(site.relocation->section), site.relocation->offset);
        entry.r_info = pointerRelocationsOf(elf_).relative;
        entry.r_addend = static_cast<std::int64_t>(wrappers_[i].pointer);
        put(*site.relocation, entry);
    }
    changeSymbols([&](Elf64_Sym& symbol) {
        if (symbol.st_shndx != section.number ||
            within(symbol.st_value, section.address, section.pinnedBytes()))
            return false;
        const std::optional<std::size_t> bundle = section.bundleAt(symbol.st_value);
        symbol.st_value = bundle && !split ? addresses[*bundle] : section.address;
        symbol.st_size = 0;
        return true;
    });
}

bool ElfRewriter::needsMarkerSegment() const {
    return replacement_.marker != nullptr && fat_.has(cudaBundles());
}

bool ElfRewriter::segmentGoesOn(const Elf64_Shdr& code) const {
    const Elf64_Phdr& load =
        original().segments[loadHolding(original(), code.sh_offset, code.sh_size).value_or(0)];
    return load.p_vaddr + load.p_memsz > code.sh_addr + code.sh_size;
}

std::uint64_t ElfRewriter::offsetInCopy(std::uint64_t offset) const {
    std::uint64_t removed = 0;
    for (const Cut& cut : cuts_) {
        if (offset < endOf(*cut.code))
            return std::min(offset, cut.used_end) - removed;
        removed += cut.size;
    }
    return offset - removed;
}

std::size_t ElfRewriter::newSegmentsAtMost(std::span<const FatSection* const> unwritten) const {
    std::size_t count = needsMarkerSegment() ? 1 : 0;
    for (const Cut& cut : cuts_)
        count += segmentGoesOn(*cut.code) ? 1 : 0;
    for (const FatSection* section : unwritten)
        if (section->range.size >= alignment_ &&
            segmentGoesOn(original().sections[section->number]))
            ++count;
    return count;
}

ElfRewriter::TablePlan ElfRewriter::planTables(std::size_t new_segments) {
    TablePlan plan;
    plan.header_bytes = new_segments * sizeof(Elf64_Phdr);
    plan.room = planHeaderRoom(original(), plan.header_bytes);
    if (plan.room.evicted)
        plan.tables.insert(*plan.room.evicted);
    for (const auto& [section, bytes] : edited_)
        if (bytes.size() > original().sections[section].sh_size)
            plan.tables.insert(section);
    return plan;
}

std::uint64_t ElfRewriter::endOfTables(const TablePlan& plan) {
    std::uint64_t end = plan.offset;
    for (const std::size_t table : plan.tables)
        end = alignUp(end, kTableAlignment) + edit(table).size();
    return end;
}

/// Writes what replaces the first of them. The tables that need a place go behind it, if they fit.
void ElfRewriter::replace(std::span<const FatSection* const> unwritten) {
    const FatSection& section = *unwritten.front();
    const Elf64_Shdr& code = original().sections[section.number];
    const std::uint64_t start = out_.size();
    const std::vector<std::uint64_t> addresses = replacement_.write(section, out_);
    std::uint64_t used = out_.size() - start;
    section.requireRoomFor(used);
    elf_.sections[section.number].sh_size = used;
    redirect(section, addresses);

    const bool cuts = code.sh_size - used >= alignment_;
    if (!tables_) {
        TablePlan plan = planTables(newSegmentsAtMost(unwritten.subspan(cuts ? 0 : 1)));
        plan.offset = out_.size();
        plan.address = code.sh_addr + used;
        const std::uint64_t with_tables = endOfTables(plan) - start;
        if (with_tables + (cuts ? alignment_ : 0) <= code.sh_size) {
            used = with_tables;
            tables_ = std::move(plan);
        }
    }
    const std::uint64_t freed = (code.sh_size - used) / alignment_ * alignment_;
    if (freed > 0)
        cuts_.push_back({&code, code.sh_offset + used, freed});
    out_.padTo(start + code.sh_size - freed);
}

void ElfRewriter::divideSegment(const Cut& cut) {
    const std::size_t load = loadHolding(elf_, cut.code->sh_offset, cut.code->sh_size).value_or(0);
    Elf64_Phdr rest = elf_.segments[load];
    // strip expects a segment to start with a section.
    std::uint64_t resume = endOf(rest);
    for (const Elf64_Shdr& section : original().sections)
        if (hasBytes(section) && section.sh_offset >= endOf(*cut.code))
            resume = std::min(resume, section.sh_offset);
    const std::uint64_t skipped = resume - rest.p_offset;
    advance(rest, skipped);
    rest.p_filesz -= skipped;
    rest.p_memsz -= skipped;

    Elf64_Phdr& first = elf_.segments[load];
    first.p_filesz = first.p_memsz = cut.used_end - first.p_offset;
    if (segmentGoesOn(*cut.code))
        elf_.segments.insert(elf_.segments.begin() + static_cast<std::ptrdiff_t>(load) + 1, rest);
}

void ElfRewriter::slideSections(const TablePlan& plan) {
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

void ElfRewriter::placeTables(const TablePlan& plan) {
    std::uint64_t end = plan.offset;
    for (const std::size_t table : plan.tables) {
        Elf64_Shdr& section = elf_.sections[table];
        section.sh_offset = alignUp(end, kTableAlignment);
        section.sh_addr = plan.address + section.sh_offset - plan.offset;
        section.sh_size = edit(table).size();
        end = endOf(section);
    }
}

ElfRewriter::TablePlan ElfRewriter::addSegmentForTables() {
    std::uint64_t top = 0;
    for (const Elf64_Phdr& segment : original().segments)
        if (segment.p_type == PT_LOAD)
            top = segment.p_vaddr + segment.p_memsz;
    TablePlan plan = planTables(newSegmentsAtMost({}) + 1);
    if (plan.tables.empty())
        return plan;
    plan.offset = alignUp(out_.size(), kTableAlignment);
    plan.address = alignUp(top, alignment_) + plan.offset % alignment_;
    out_.padTo(endOfTables(plan));
    const std::uint64_t size = out_.size() - plan.offset;
    auto behind_loads = elf_.segments.end();
    while (std::prev(behind_loads)->p_type != PT_LOAD)
        --behind_loads;
    elf_.segments.insert(behind_loads, {PT_LOAD, PF_R, plan.offset, plan.address, plan.address,
                                        size, size, alignment_});
    return plan;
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

void ElfRewriter::nameMarker(std::size_t section) {
    Elf64_Shdr& marker = elf_.sections[section];
    std::string& names = edit(elf_.header.e_shstrndx);
    marker.sh_name = static_cast<Elf64_Word>(names.size());
    names += cat(kMarkerSection, '\0');
    Elf64_Shdr& table = elf_.sections[elf_.header.e_shstrndx];
    if (endOf(table) != out_.size())
        table.sh_offset = out_.size();
    table.sh_size = names.size();
    out_.padTo(endOf(table));
    if (needsMarkerSegment())
        elf_.segments.push_back({kMarkerSegment, PF_R, marker.sh_offset, marker.sh_addr,
                                 marker.sh_addr, marker.sh_size, marker.sh_size, 1});
}

void ElfRewriter::writeChanges() {
    for (const auto& [section, bytes] : edited_) {
        const Elf64_Shdr& old = original().sections[section];
        const std::uint64_t offset = offsetInCopy(old.sh_offset);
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

void ElfRewriter::write() {
    const std::vector<const FatSection*> order = inFileOrder(fat_.code);
    std::uint64_t copied = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
        copy(copied, order[i]->range.offset);
        replace(std::span(order).subspan(i));
        copied = order[i]->range.end();
    }
    copy(copied, contentsEnd(original()));

    for (const Cut& cut : cuts_)
        divideSegment(cut);
    for (Elf64_Phdr& segment : elf_.segments)
        segment.p_offset = offsetInCopy(segment.p_offset);
    for (Elf64_Shdr& section : elf_.sections)
        section.sh_offset = offsetInCopy(section.sh_offset);
    elf_.header.e_phoff = offsetInCopy(elf_.header.e_phoff);

    const TablePlan plan = tables_ ? *tables_ : addSegmentForTables();
    slideSections(plan);
    placeTables(plan);
    followMovedSections();
    if (replacement_.marker != nullptr)
        nameMarker(replacement_.marker->number);
    writeChanges();
}

void ElfRewriter::verify(const File& written) const {
    const HostElf elf(written);
    checkLayout(elf, written.size());
    if (bytesOfArray(elf.segments) != bytesOfArray(elf_.segments) ||
        bytesOfArray(elf.sections) != bytesOfArray(elf_.sections))
        throw Malformed("the copy's headers came out wrong");
    for (std::size_t i = 0; i < elf.sections.size(); ++i) {
        const Elf64_Shdr& section = elf.sections[i];
        if (fat_.codeSection(i) != nullptr || !hasBytes(section))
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
    if (!std::ranges::equal(readWrappers(written, elf, fat_.code), wrappers_, same))
        throw Malformed("the copy's wrappers came out wrong");
}

} // namespace rocm_ck::host
