// Splits a fat binary, or every one in a tree, into host files and packs.
#pragma once

#include "pack/writer.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

struct SplitOptions {
    std::string name; ///< of the packs; if empty, that of the input
    std::string shim; ///< the library to link in, if any
    bool strip_debug = false;
    pack::WriteOptions packs;
};

struct SplitFile {
    std::string path;
    std::uint64_t fat_bytes = 0;
    std::uint64_t host_bytes = 0;
};

struct SplitReport {
    std::vector<SplitFile> files;
    std::vector<pack::PackSummary> packs;
    std::vector<std::string> warnings;
};

/// Nothing in `directory` changes until everything has been written and checked.
SplitReport splitInto(const std::string& input, const std::string& directory,
                      const SplitOptions& options);

} // namespace rocm_ck::host
