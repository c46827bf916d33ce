// Makes a binary get its device code from the shim.
#pragma once

#include "split/elf_rewriter.hpp"

namespace rocm_ck::host {

/// CUDA's runtime may be linked in statically, so there is no function of its to stand in for. The
/// shim fills in the wrappers instead, before any constructor hands them over. Malformed, with the
/// cause, if it would not get that chance.
void requireCudaHook(const FatBinary& fat);

/// Makes a binary with CUDA code call the shim first. Unless `library` is empty, also adds it as a
/// dependency, and renames the imports of HIP's two registration functions to names that only the
/// shim has. A dependency alone would lose to a HIP that was loaded earlier.
void linkShim(const FatBinary& fat, ElfRewriter& rewriter, std::string_view library);

} // namespace rocm_ck::host
