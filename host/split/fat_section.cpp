#include "split/fat_section.hpp"

#include <algorithm>
#include <set>

namespace rocm_ck::host {

std::optional<std::size_t> FatSection::bundleAt(std::uint64_t where) const {
    const auto start = [this](const Bundle& bundle) { return addressOf(bundle); };
    const auto found = std::ranges::lower_bound(bundles, where, {}, start);
    if (found == bundles.end() || start(*found) != where)
        return std::nullopt;
    return found - bundles.begin();
}

std::uint64_t FatSection::pinnedBytes() const {
    return pinned == 0 ? 0 : bundles[pinned - 1].offset + bundles[pinned - 1].size - range.offset;
}

void FatSection::requireRoomFor(std::uint64_t size) const {
    if (size > range.size)
        throw Malformed("what replaces its device code needs ", size, " bytes, and only ",
                        range.size, " are there");
}

std::vector<FatSection> scanSections(const File& file, std::vector<CodeSection> sections) {
    std::vector<FatSection> scanned;
    std::size_t units = 0;
    std::uint64_t bytes = 0;
    for (CodeSection& section : sections) {
        section.scan(file);
        // Sections that overlap could make a small file take long to read.
        if (bytes += section.range.size; bytes > file.size())
            throw Malformed("its sections overlap");
        scanned.push_back({std::move(section), units});
        units += scanned.back().bundles.size();
    }
    return scanned;
}

std::vector<const FatSection*> inFileOrder(const std::vector<FatSection>& sections) {
    std::vector<const FatSection*> order;
    order.reserve(sections.size());
    for (const FatSection& section : sections)
        order.push_back(&section);
    std::ranges::sort(order, {}, [](const FatSection* section) { return section->range.offset; });
    return order;
}

Wrapper WrapperSite::redirected(std::uint64_t target, bool split) const {
    // No CUDA runtime knows split binaries, so there the wrapper stays an ordinary one.
    if (split && kind == &hipBundles())
        return {Wrapper::kSplit, 1, target, unit};
    return {value.magic, value.version, target, value.index};
}

void listWrappers(const BundleKind& kind, std::size_t section, std::uint64_t address, Bytes bytes,
                  std::vector<WrapperSite>& sites) {
    for (std::uint64_t at = 0; at < bytes.size();) {
        if (load<std::uint64_t>(bytes, at) == 0) {
            at += sizeof(std::uint64_t);
            continue;
        }
        sites.push_back({&kind, {section, at}, address + at, load<Wrapper>(bytes, at)});
        at += sizeof(Wrapper);
    }
}

void bindWrappers(std::vector<FatSection>& sections, std::vector<WrapperSite>& sites) {
    std::set<std::size_t> registered;
    for (std::size_t i = 0; i < sites.size(); ++i) {
        WrapperSite& site = sites[i];
        const BundleKind::Convention& convention = site.kind->convention();
        if (site.value.magic != convention.wrapper_magic || site.value.version == 0 ||
            site.value.version > convention.last_wrapper_version)
            throw Malformed("wrapper ", i, " has an unknown magic number or version");
        std::optional<std::size_t> unit;
        for (const FatSection& section : sections)
            if (const auto bundle = section.bundleAt(site.value.pointer);
                bundle && section.kind == site.kind)
                unit = section.first_unit + *bundle;
        if (!unit)
            throw Malformed("wrapper ", i, " does not point to one of its bundles");
        site.unit = *unit;
        registered.insert(*unit);
    }
    for (FatSection& section : sections) {
        if (section.bundles.empty())
            throw Malformed("its section ", section.name, " holds no bundle");
        // nvcc links a stub in first, whose wrapper the linker may drop. Nothing has to move it.
        while (section.isCuda() && !registered.empty() && section.pinned < section.bundles.size() &&
               !registered.contains(section.first_unit + section.pinned))
            ++section.pinned;
        // Code reaches any other without a relocation, so there is no way to redirect it.
        for (std::size_t i = section.pinned; i < section.bundles.size(); ++i)
            if (!registered.contains(section.first_unit + i))
                throw Malformed("no wrapper points to bundle ", section.first_unit + i,
                                ", so something else may use it");
    }
}

} // namespace rocm_ck::host
