// Finds the bundles in a file of any format.
#pragma once

#include "object/bundle_kind.hpp"
#include "object/host_elf.hpp"

namespace rocm_ck::host {

struct PeImage;

enum class FileLayout : std::uint8_t { Unknown, Bundles, Elf, Pe, Archive };

/// By magic numbers alone. A GPU's own ELF file is Unknown.
FileLayout layoutOf(const File& file);

struct CodeSection {
    const BundleKind* kind = nullptr;
    std::string_view name;
    std::size_t number = 0; ///< in its file's table of sections
    FileRange range;
    std::uint64_t address = 0;
    std::vector<Bundle> bundles = {}; ///< complete once scanned

    void scan(const File& file) {
        if (bundles.empty())
            bundles = kind->scan(file, range.offset, range.size);
    }
};

/// A file's units are numbered through its sections in this order.
std::vector<CodeSection> codeSectionsOf(const File& file);
std::vector<CodeSection> codeSectionsOf(const HostElf& elf);
std::vector<CodeSection> codeSectionsOf(const PeImage& image);

/// Whether an object file, or one in an archive, has code that only clang's linker wrapper reads.
bool hasOffloadPackage(const File& file);

} // namespace rocm_ck::host
