// Reads the names of GPUs, and of families of them, in the names of files and directories.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace rocm_ck::host {

/// Whether a processor belongs to a family such as gfx11xx, gfx110x or gfx94x.
bool isInFamily(std::string_view processor, std::string_view family);

class GpuNames {
public:
    /// Knows the target table's processors, NVIDIA's, and these.
    explicit GpuNames(std::set<std::string> with_code = {});

    struct Mention {
        std::string name; ///< a processor, a generic target or a family, in lower case
        bool known = true;
    };

    /// In `gfx90878.kdb` it finds gfx908: MIOpen appends a count of compute units. NVIDIA's names
    /// count only where there is code for them, since `sm80` so often means "that or later".
    std::vector<Mention> mentionsIn(std::string_view file_name) const;

    /// Real ones: no generic targets.
    const std::set<std::string>& processors() const { return processors_; }
    /// Empty unless `name` is a family.
    std::set<std::string> membersOf(std::string_view name) const;

private:
    Mention readAmdName(std::string_view text) const;

    std::set<std::string> with_code_;
    std::set<std::string> processors_;
    std::set<std::string> generics_;
};

} // namespace rocm_ck::host
