// Takes an ELF file apart into the streams that elf_streams.hpp joins.
#pragma once

#include "base/bytes.hpp"

#include <optional>
#include <string>

namespace rocm_ck::host::pack::elf {

struct Streams {
    std::string data;
    Bytes code; ///< within the file; empty unless it is for an AMD GPU
};

/// Nothing unless this is an ELF64 file that its streams give back byte for byte.
std::optional<Streams> takeApart(Bytes file);

} // namespace rocm_ck::host::pack::elf
