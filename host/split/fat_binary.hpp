// An ELF executable or shared library with device code, and what in it points to that code.
#pragma once

#include "split/elf_layout.hpp"

namespace rocm_ck::host {

/// The types of dynamic relocation that can hold an address, on one machine.
struct PointerRelocations {
    std::uint32_t relative = 0;
    std::uint32_t absolute = 0;
    std::uint32_t global_data = 0;
};

/// Malformed for a machine that is not known.
PointerRelocations pointerRelocationsOf(const HostElf& elf);

/// For the kinds of code in `guarded`. Malformed if anything but a wrapper is relocated to point
/// into the sections of `elf` that have those numbers.
std::vector<WrapperSite> readWrappers(const File& file, const HostElf& elf,
                                      const std::vector<FatSection>& guarded);

struct FatBinary {
    /// Malformed, with the cause, unless its device code can be moved safely.
    explicit FatBinary(const File& opened);

    const File& file;
    HostElf elf;
    std::vector<FatSection> code;
    std::vector<WrapperSite> wrappers;

    /// Null unless the section of this number holds device code.
    const FatSection* codeSection(std::size_t number) const;
    bool has(const BundleKind& kind) const;
};

} // namespace rocm_ck::host
