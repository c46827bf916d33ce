// Makes a binary register its device code through the shim, without LD_PRELOAD.
#pragma once

#include "split/elf_rewriter.hpp"

namespace rocm_ck::host {

/// Adds `library` as a dependency, and renames the imports of HIP's two registration functions to
/// names that only the shim has. A dependency alone would lose to a HIP that was loaded earlier.
void linkShim(ElfRewriter& rewriter, std::string_view library);

} // namespace rocm_ck::host
