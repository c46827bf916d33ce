#include "object/code_sections.hpp"

#include "object/archive.hpp"
#include "object/pe.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

const BundleKind* kindBeginning(const File& file) {
    const Buffer head = file.head(64);
    for (const BundleKind* kind : bundleKinds())
        if (kind->begins(head.view()))
            return kind;
    return nullptr;
}

/// With -fgpu-rdc, each target's bitcode is a section, and the linker makes the bundle.
void addBareSections(const HostElf& elf, std::vector<CodeSection>& found) {
    constexpr std::string_view kPrefix = "__CLANG_OFFLOAD_BUNDLE__";
    for (std::size_t i = 0; i < elf.sections.size(); ++i) {
        const Elf64_Shdr& section = elf.sections[i];
        const std::string_view name = elf.nameOf(section);
        if (section.sh_type == SHT_NOBITS || !name.starts_with(cat(kPrefix, "hip")))
            continue;
        const FileRange range = elf.locate(section.sh_offset, section.sh_size);
        Bundle bundle{range.offset, range.size, false, {}, true};
        if (range.size > 0)
            bundle.entries.push_back({std::string(name.substr(kPrefix.size())), 0, range.size});
        found.push_back({&hipBundles(), kPrefix, i, range, section.sh_addr, {bundle}});
    }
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
    if (elf.header.e_type == ET_REL)
        addBareSections(elf, found);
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

bool hasOffloadPackage(const File& file) {
    constexpr std::string_view kSection = ".llvm.offloading";
    if (layoutOf(file) != FileLayout::Archive)
        return layoutOf(file) == FileLayout::Elf && HostElf(file).find(kSection);
    return std::ranges::any_of(archiveMembers(file), [&](const ArchiveMember& member) {
        const std::optional<HostElf> elf = elfIn(file, member);
        return elf && elf->find(kSection);
    });
}

} // namespace rocm_ck::host
