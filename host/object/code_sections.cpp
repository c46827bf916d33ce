#include "object/code_sections.hpp"

#include "object/archive.hpp"
#include "object/pe.hpp"

namespace rocm_ck::host {
namespace {

const BundleKind* kindBeginning(const File& file) {
    const Buffer head = file.head(64);
    for (const BundleKind* kind : bundleKinds())
        if (kind->begins(head.view()))
            return kind;
    return nullptr;
}

std::vector<CodeSection> codeSectionsOfArchive(const File& file) {
    std::vector<CodeSection> all;
    for (const ArchiveMember& member : archiveMembers(file))
        if (const std::optional<HostElf> elf = elfIn(file, member))
            for (CodeSection& section : readingMember(member, [&] { return codeSectionsOf(*elf); }))
                all.push_back(std::move(section));
    return all;
}

} // namespace

FileLayout layoutOf(const File& file) {
    const Buffer head = file.head(sizeof(Elf64_Ehdr));
    if (isHostElf(head.view()))
        return FileLayout::Elf;
    if (head.view().starts_with(kArchiveMagic))
        return FileLayout::Archive;
    if (isPeImage(file))
        return FileLayout::Pe;
    return kindBeginning(file) != nullptr ? FileLayout::Bundles : FileLayout::Unknown;
}

std::vector<CodeSection> codeSectionsOf(const HostElf& elf) {
    std::vector<CodeSection> found;
    for (const BundleKind* kind : bundleKinds())
        for (const std::string_view name : kind->convention().code_sections)
            for (std::size_t i = 0; i < elf.sections.size(); ++i)
                if (const Elf64_Shdr& section = elf.sections[i];
                    section.sh_type != SHT_NOBITS && elf.nameOf(section) == name)
                    found.push_back({kind, name, i, elf.locate(section.sh_offset, section.sh_size),
                                     section.sh_addr});
    return found;
}

std::vector<CodeSection> codeSectionsOf(const PeImage& image) {
    std::vector<CodeSection> found;
    for (const BundleKind* kind : bundleKinds())
        for (const std::string_view name : kind->convention().code_sections)
            if (const std::optional<std::size_t> i = image.find(name)) {
                const PeSection& section = image.sections[*i];
                found.push_back({kind,
                                 name,
                                 *i,
                                 {section.pointer_to_raw_data, section.storedSize()},
                                 image.header.image_base + section.virtual_address});
            }
    return found;
}

std::vector<CodeSection> codeSectionsOf(const File& file) {
    switch (layoutOf(file)) {
    case FileLayout::Bundles: return {{kindBeginning(file), "", 0, {0, file.size()}}};
    case FileLayout::Elf: return codeSectionsOf(HostElf(file));
    case FileLayout::Pe: return codeSectionsOf(PeImage(file));
    case FileLayout::Archive: return codeSectionsOfArchive(file);
    case FileLayout::Unknown: break;
    }
    return {};
}

} // namespace rocm_ck::host
