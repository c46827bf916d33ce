// Sections of device code, and the wrappers that register their bundles, in any format of file.
#pragma once

#include "object/code_sections.hpp"
#include "split/wrapper.hpp"

#include <span>

namespace rocm_ck::host {

constexpr bool within(std::uint64_t position, std::uint64_t start, std::uint64_t size) {
    return position >= start && position - start < size;
}

struct FatSection : CodeSection {
    std::size_t first_unit = 0;
    /// So many bundles at its start have no wrapper, and stay as and where they are.
    std::size_t pinned = 0;

    bool isCuda() const { return kind->convention().runtime == BundleKind::Runtime::Cuda; }
    std::uint64_t addressOf(const Bundle& bundle) const {
        return address + bundle.offset - range.offset;
    }
    /// The number in this section of the bundle that starts at an address.
    std::optional<std::size_t> bundleAt(std::uint64_t where) const;
    std::uint64_t pinnedBytes() const;
    /// Malformed if a replacement of this size does not fit.
    void requireRoomFor(std::uint64_t size) const;
};

/// Scans them, and numbers their units.
std::vector<FatSection> scanSections(const File& file, std::vector<CodeSection> sections);
/// For copying a file from its start to its end.
std::vector<const FatSection*> inFileOrder(const std::vector<FatSection>& sections);

struct Place {
    std::size_t section = 0;
    std::uint64_t offset = 0;
};

struct WrapperSite {
    const BundleKind* kind = nullptr;
    Place place;
    std::uint64_t address = 0;
    Wrapper value;                        ///< as it will be once the loader has relocated it
    std::optional<Place> relocation = {}; ///< the Elf64_Rela for its pointer, unless in place
    std::size_t unit = 0;

    std::uint64_t pointerAddress() const { return address + offsetof(Wrapper, pointer); }
    /// What it becomes when its unit's code, or in a host file what stands for that, is there.
    Wrapper redirected(std::uint64_t target, bool split) const;
};

/// Appends the wrappers in one section's bytes.
void listWrappers(const BundleKind& kind, std::size_t section, std::uint64_t address, Bytes bytes,
                  std::vector<WrapperSite>& sites);
/// Gives each wrapper its unit, and pins what may be pinned. Malformed if any other bundle lacks
/// one.
void bindWrappers(std::vector<FatSection>& sections, std::vector<WrapperSite>& sites);

/// The CUDA code of a linked file that has no wrappers at all is reached in some way of its own,
/// if at all. It counts as the host's data.
template <class Image>
std::vector<CodeSection> registeredSectionsOf(const Image& image) {
    std::vector<CodeSection> sections = codeSectionsOf(image);
    std::erase_if(sections, [&](const CodeSection& section) {
        return section.kind == &cudaBundles() &&
               !image.find(section.kind->convention().wrapper_section);
    });
    return sections;
}

} // namespace rocm_ck::host
