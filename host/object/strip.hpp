// Removes debug information from a code object.
#pragma once

#include "base/bytes.hpp"
#include "object/elf.hpp"

namespace rocm_ck::host {

bool isDebugSection(const ElfView& elf, const Elf64_Shdr& section);

/// Everything that is loaded keeps its bytes and its offset. Symbol tables stay.
Buffer stripDebug(Buffer object);

} // namespace rocm_ck::host
