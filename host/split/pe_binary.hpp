// A Windows executable or DLL with device code, and what in it points to that code.
#pragma once

#include "object/pe.hpp"
#include "split/fat_section.hpp"

namespace rocm_ck::host {

struct PeBinary {
    /// Malformed, with the cause, unless its device code can be moved safely.
    explicit PeBinary(const File& opened);

    const File& file;
    PeImage image;
    std::vector<FatSection> code;
    std::vector<WrapperSite> wrappers;
    /// Where the debug directory has fields that hold offsets in the file.
    std::vector<std::uint64_t> debug_pointers;
    /// Behind this are only a signature and zeros.
    std::uint64_t contents_end = 0;
};

} // namespace rocm_ck::host
