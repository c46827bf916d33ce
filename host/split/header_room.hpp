// Makes room for more program headers where they are. Moved to the end of the file, they would be
// lost on strip, and on kernels that take their address to be their offset.
#pragma once

#include "split/elf_layout.hpp"

namespace rocm_ck::host {

struct HeaderRoom {
    std::vector<std::size_t> slid;      ///< sections that move up by the bytes asked for
    std::optional<std::size_t> evicted; ///< the one that they displace, which must go elsewhere
};

/// Moves only sections that are found through program headers and dynamic tags.
HeaderRoom planHeaderRoom(const HostElf& elf, std::uint64_t bytes);

} // namespace rocm_ck::host
