// Static libraries, as GNU ar and llvm-ar write them.
#pragma once

#include "object/host_elf.hpp"

namespace rocm_ck::host {

inline constexpr Bytes kArchiveMagic = "!<arch>\n";

struct ArchiveMember {
    static constexpr std::uint64_t kHeaderSize = 60;
    /// Where the header gives the member's size, in decimal.
    static constexpr FileRange kSizeField{48, 10};

    std::string name; ///< `/` and `/SYM64/` are indexes of symbols
    FileRange range;  ///< without the header, which precedes it
};

std::vector<ArchiveMember> archiveMembers(const File& file);

/// Runs `read`, and names the member if its bytes turn out malformed.
template <class Read>
decltype(auto) readingMember(const ArchiveMember& member, Read&& read) {
    try {
        return read();
    } catch (const Malformed& error) {
        throw Malformed("member ", member.name, ": ", error.what());
    }
}

/// Nothing unless the member is an ELF file for the host.
std::optional<HostElf> elfIn(const File& file, const ArchiveMember& member);

} // namespace rocm_ck::host
