// The host-only copy of one fat binary.
#pragma once

#include "split/fat_binary.hpp"

namespace rocm_ck::host {

struct HostFileOptions {
    std::string name; ///< of its entries in the packs, without `#` and the number
    std::vector<std::string> search_paths;
    std::string shim; ///< the library to link in, if any
};

/// Writes it, and reads it back.
void writeHostFile(const FatBinary& fat, const HostFileOptions& options, const std::string& path);

} // namespace rocm_ck::host
