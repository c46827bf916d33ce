// Finds the packs in a list of directories, and opens only those that could serve a device.
#pragma once

#include "base/error.hpp"
#include "base/target_id.hpp"
#include "pack/pack.hpp"

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct ShelvedPack {
    std::string path;
    std::string processor;            ///< from the file's name; empty if that names none
    std::shared_ptr<pack::Pack> pack; ///< null if `failure` is set
    std::optional<Error> failure;
};

struct Survey {
    std::vector<ShelvedPack> packs;      ///< in search order
    std::set<std::string> other_targets; ///< named by files that were left closed
    std::vector<std::string> tuning_files;
};

/// The PROCESSOR of NAME_PROCESSOR.kpack, or empty.
std::string processorOfPackFile(std::string_view file_name);

/// Not thread-safe.
class Shelf {
public:
    /// With a `name`, only NAME_PROCESSOR.kpack files exist for this shelf.
    Shelf(std::vector<std::string> directories, std::string name)
        : directories_(std::move(directories)), name_(std::move(name)) {}

    const std::vector<std::string>& directories() const { return directories_; }

    /// Looks at the disk anew. Without a device, opens every pack.
    Survey survey(const TargetId* device);
    void closePacks() { open_.clear(); }

private:
    ShelvedPack open(std::string path, std::string processor);

    std::vector<std::string> directories_;
    std::string name_;
    std::map<std::string, std::shared_ptr<pack::Pack>> open_;
};

} // namespace rocm_ck::host
