// A wheel that is being read. Only members that may hold code are unpacked.
#pragma once

#include "split/split_options.hpp"
#include "split/staging.hpp"
#include "split/wheel/metadata.hpp"
#include "split/wheel/zip.hpp"

namespace rocm_ck::host::wheel {

bool isWheelPath(const std::string& path);
/// What follows the host's name in that of each device wheel, before the part.
inline constexpr std::string_view kDeviceInfix = "-device-";

class InputWheel {
public:
    /// Throws, naming the wheel and the member, unless it is sound and safe to unpack.
    explicit InputWheel(const std::string& path);

    /// Reads every member once, and so finds any damage. Sorted by name, with the directories.
    std::vector<TreeNode> unpack(Staging& staging, const SplitOptions& options);
    /// Turns the paths of unpacked members in a message into their names in the wheel.
    std::string inOwnWords(std::string message) const;

    const File& file() const { return file_; }
    const FileName& name() const { return name_; }
    const Headers& metadata() const { return metadata_; }
    const Headers& description() const { return description_; } ///< the file WHEEL
    const std::string& infoDirectory() const { return info_; }  ///< with its slash
    std::string dataDirectory() const;                          ///< with its slash
    const std::vector<zip::Entry>& entries() const { return entries_; }
    /// Null if there is no such member.
    const zip::Entry* find(const std::string& name) const;
    /// Once unpacked.
    std::string hashOf(const zip::Entry& entry) const;
    std::string text(const std::string& name) const;

    /// Where a member is installed: under site/ for Python's packages, or else under prefix/.
    std::string installedName(const std::string& name) const;

private:
    void checkNames();
    void readMetadata();
    std::string unpackOne(const zip::Entry& entry, const std::string& path);

    File file_;
    FileName name_;
    std::vector<zip::Entry> entries_; ///< without directories
    std::map<std::string, std::size_t> by_name_;
    std::vector<std::string> hashes_; ///< empty for a member that was unpacked
    std::string info_;
    Headers metadata_;
    Headers description_;
    std::string unpacked_;
};

std::string hashOfFile(const std::string& path);

} // namespace rocm_ck::host::wheel
