// Copies a fat binary with something smaller in place of its device code. Code and data keep their
// addresses: a segment is divided around the pages that are no longer needed.
#pragma once

#include "split/fat_binary.hpp"
#include "split/file_format.hpp"
#include "split/header_room.hpp"

#include <map>
#include <set>

namespace rocm_ck::host {

class ElfRewriter {
public:
    ElfRewriter(const FatBinary& fat, const Replacement& replacement, OutputFile& out);

    const HostElf& original() const { return fat_.elf; }
    /// A section's bytes, to change. Only tables that dynamic tags point to may grow.
    std::string& edit(std::size_t section);
    template <class T>
    void put(Place place, const T& value) {
        std::string& bytes = edit(place.section);
        slice(bytes, place.offset, sizeof value);
        std::memcpy(bytes.data() + place.offset, &value, sizeof value);
    }

    /// Writes the file, with the edits made so far.
    void write();
    /// Malformed unless the file has every section and wrapper as intended.
    void verify(const File& written) const;

private:
    /// The pages of one section that go. Offsets are those of the original.
    struct Cut {
        const Elf64_Shdr* code = nullptr;
        std::uint64_t used_end = 0; ///< of what takes the place of the code
        std::uint64_t size = 0;     ///< by which everything behind it moves down in the file
    };

    /// How the program headers grow, and what must make way for that or has outgrown its place.
    struct TablePlan {
        std::uint64_t header_bytes = 0;
        HeaderRoom room;
        std::set<std::size_t> tables;
        std::uint64_t offset = 0; ///< where those go in the copy
        std::uint64_t address = 0;
    };

    bool needsMarkerSegment() const;
    bool segmentGoesOn(const Elf64_Shdr& code) const;
    std::uint64_t offsetInCopy(std::uint64_t offset) const;
    std::size_t newSegmentsAtMost(std::span<const FatSection* const> unwritten) const;
    TablePlan planTables(std::size_t new_segments);
    std::uint64_t endOfTables(const TablePlan& plan);
    void replace(std::span<const FatSection* const> unwritten);
    void redirect(const FatSection& section, const std::vector<std::uint64_t>& addresses);
    void divideSegment(const Cut& cut);
    void slideSections(const TablePlan& plan);
    void placeTables(const TablePlan& plan);
    TablePlan addSegmentForTables();
    void followMovedSections();
    void nameMarker(std::size_t section);
    void writeChanges();
    void copy(std::uint64_t begin, std::uint64_t end);
    template <class Change>
    void changeSymbols(Change change);

    const FatBinary& fat_;
    const Replacement& replacement_;
    OutputFile& out_;
    HostElf elf_; ///< as it will be written
    std::uint64_t alignment_;
    std::map<std::size_t, std::string> edited_;
    std::vector<Cut> cuts_;
    std::optional<TablePlan> tables_;
    std::vector<Wrapper> wrappers_;
};

} // namespace rocm_ck::host
