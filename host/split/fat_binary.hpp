// An executable or shared library with device code, and what in it points to that code.
#pragma once

#include "object/bundle.hpp"
#include "split/elf_layout.hpp"
#include "split/wrapper.hpp"

namespace rocm_ck::host {

struct Place {
    std::size_t section = 0;
    std::uint64_t offset = 0;
};

struct WrapperSite {
    Place place;
    Wrapper value;                   ///< as it will be once the loader has relocated it
    std::optional<Place> relocation; ///< the Elf64_Rela for its pointer, unless that is in place
    std::size_t bundle = 0;
};

/// Malformed if anything but a wrapper is relocated to point into `guarded`.
std::vector<WrapperSite> readWrappers(const File& file, const HostElf& elf,
                                      const Elf64_Shdr& guarded);

struct FatBinary {
    /// Malformed, with the cause, unless its device code can be moved safely.
    explicit FatBinary(const std::string& path);

    File file;
    HostElf elf;
    std::size_t section = 0; ///< .hip_fatbin
    std::vector<Bundle> bundles;
    std::vector<WrapperSite> wrappers;

    std::uint64_t addressAt(std::uint64_t offset) const {
        return offset - elf.sections[section].sh_offset + elf.sections[section].sh_addr;
    }
    /// The bundle that starts at an address.
    std::optional<std::size_t> bundleAt(std::uint64_t address) const;
};

} // namespace rocm_ck::host
