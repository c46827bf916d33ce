// Copies a fat binary with something smaller in place of .hip_fatbin. Code and data keep their
// addresses: the segment is divided around the pages that are no longer needed.
#pragma once

#include "base/output_file.hpp"
#include "split/fat_binary.hpp"

#include <map>

namespace rocm_ck::host {

class ElfRewriter {
public:
    /// Copies what precedes .hip_fatbin. The caller then appends the replacement to `out`.
    ElfRewriter(const FatBinary& fat, OutputFile& out);

    const HostElf& original() const { return fat_.elf; }
    /// A section's bytes, to change. Only tables that dynamic tags point to may grow.
    std::string& edit(std::size_t section);
    template <class T>
    void put(Place place, const T& value) {
        std::string& bytes = edit(place.section);
        slice(bytes, place.offset, sizeof value);
        std::memcpy(bytes.data() + place.offset, &value, sizeof value);
    }

    /// Points wrappers and symbols to each bundle's new address.
    void redirect(std::uint32_t magic, const std::vector<std::uint64_t>& addresses);
    /// Writes the rest of the file. The replacement's section gets this name.
    void finish(std::string_view name);
    /// Malformed unless the file has every section and wrapper as intended.
    void verify(const File& written) const;

private:
    struct Plan;

    Plan plan(bool tables_in_place_of_code);
    void cutPages(const Plan& plan);
    void slideSections(const Plan& plan);
    void placeTables(const Plan& plan, std::uint64_t offset, std::uint64_t address);
    void addSegmentForTables(const Plan& plan);
    void followMovedSections();
    void writeChanges(const Plan& plan);
    void copy(std::uint64_t begin, std::uint64_t end);
    template <class Change>
    void changeSymbols(Change change);

    const FatBinary& fat_;
    OutputFile& out_;
    HostElf elf_; ///< as it will be written
    std::map<std::size_t, std::string> edited_;
    std::vector<Wrapper> wrappers_;
};

} // namespace rocm_ck::host
