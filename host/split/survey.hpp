// What each file of a tree or a wheel holds.
#pragma once

#include "split/fat_file.hpp"
#include "split/tree.hpp"

#include <functional>

namespace rocm_ck::host {

/// The part that holds what serves every GPU, and the one for debug packs.
inline constexpr std::string_view kHostPart = "host";
inline constexpr std::string_view kDebugPart = "debug";

struct Member : TreeNode {
    enum class Role : std::uint8_t {
        Data,     ///< or anything else that is not below: a directory, a link
        Program,  ///< code for the host alone: a library, an executable, an object, a script
        Fat,      ///< can be pruned, and perhaps split
        Split,    ///< a host file
        Unlinked, ///< an object file or static library with device code
        Code,     ///< a loose code object or bundle
        Pack,
        DebugPack,
    };

    Role role = Role::Data;
    FileKind kind;
    UnitTargets units;                   ///< of Fat, Unlinked and Code
    std::vector<std::string> unit_names; ///< a Pack has these for its units
    std::string fault;                   ///< why a file that looks like one of the above is not

    std::string part{kHostPart};
    std::string why;            ///< it is in that part
    bool excluded = false;      ///< the user wants it as it is
    std::set<std::string> gpus; ///< that need it, if it is not the host's
    std::string linked_part;    ///< another part, which holds what this link points to
    /// A file in the staging directory that takes the place of `source`. Hard links share it.
    std::string staged;
    bool is_new = false; ///< it has no source

    std::set<std::string> targets() const;
    /// Of what will be written.
    std::uint64_t outputSize() const;
};

template <class... Pieces>
[[noreturn]] void refuse(const Pieces&... pieces) {
    throw Error(ROCM_CK_INVALID_ARGUMENT, pieces...);
}

/// Reports on a long step. Calls come one at a time.
using Progress =
    std::function<void(std::string_view step, std::uint64_t done, std::uint64_t total)>;

/// Whether a file that begins so has to be on disk for survey() to judge it.
bool isWorthReading(Bytes head);
inline constexpr std::uint64_t kHeadSize = 4096;

std::vector<Member> survey(const std::vector<TreeNode>& nodes);

/// For each member, all that are hard links to the same file, itself included.
std::vector<std::vector<std::size_t>> hardLinksOf(const std::vector<Member>& members);

/// The directories that hold members for which `leaves` is true, and nothing else.
std::set<std::string> directoriesLeftEmpty(const std::vector<Member>& members,
                                           const std::function<bool(const Member&)>& leaves);
/// Hard links count once.
std::uint64_t inputBytes(const std::vector<Member>& members);
/// A file that is not in the input. Its contents are to be `staged`.
Member newMember(std::string name, std::string why);
/// Refuses a name that is taken, or that needs a directory where something else is.
void addMembers(std::vector<Member>& members, std::vector<Member> added, std::string_view remedy);

/// From an ELF file.
struct DynamicStrings {
    std::vector<std::string> needed; ///< the file names of libraries
    std::string all;
};
DynamicStrings readDynamicStrings(const File& file);

} // namespace rocm_ck::host
