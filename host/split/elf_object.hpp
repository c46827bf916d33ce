// Copies an ELF object file with something else in its sections of device code.
#pragma once

#include "split/file_format.hpp"

namespace rocm_ck::host {

/// Appends the copy to `out`. `code` is the object's own. Malformed if a symbol or a relocation
/// depends on what is inside a bundle.
void rewriteObject(const File& file, const HostElf& elf, std::span<const FatSection> code,
                   const Replacement& replacement, OutputFile& out);

} // namespace rocm_ck::host
