// Finds a split binary's code in its packs, by AMD's rules.
#pragma once

#include "object/split_marker.hpp"
#include "pack/pack.hpp"

#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace rocm_ck::host {

/// Why a path gave no code.
struct PackProblem {
    std::string path;
    std::string text; ///< begins with the path
    bool missing = false;
};

struct SplitLookup {
    enum class Outcome : std::uint8_t { Found, NoPack, NoTarget, NoEntry };

    Outcome outcome = Outcome::NoPack;
    Buffer code;
    std::string target; ///< that the code was built for
    std::vector<PackProblem> problems;
};

std::string anotherBuild(std::string_view pack, std::string_view binary);
/// The targets that may serve one, best first: gfx942:a+:b-, gfx942:a+, gfx942:b- and gfx942.
std::vector<std::string> candidatesFor(std::string_view target);
/// Where a marker expects the packs for these targets or parts.
std::vector<std::string> packPaths(const SplitMarker& marker, std::string_view binary_path,
                                   const std::vector<std::string>& candidates);

/// Thread-safe. Reads the environment once, when it is made.
class SplitFinder {
public:
    using Packs = std::vector<const pack::Pack*>;

    SplitFinder();

    bool disabled() const { return disabled_; }

    /// Tries each target in turn, and for each its feature subsets from the most specific down.
    /// Passes over code that the marker does not record as the unit's own.
    SplitLookup find(const SplitMarker& marker, std::string_view binary_path, std::uint64_t index,
                     std::span<const char* const> targets);

    /// packPaths(), as the environment changes them.
    std::vector<std::string> pathsFor(const SplitMarker& marker, std::string_view binary_path,
                                      const std::vector<std::string>& candidates) const;
    /// The packs live as long as this object. One that an upgrade has replaced or removed is still
    /// listed, before its successor, since a binary that is already loaded needs it.
    Packs open(const std::vector<std::string>& paths, std::vector<PackProblem>& problems);

private:
    const pack::Pack* openCurrent(const std::string& path);
    void trace(std::string_view text) const;

    std::vector<std::string> paths_instead_;
    std::vector<std::string> paths_before_;
    bool disabled_;
    bool debug_;
    std::shared_mutex mutex_;
    std::vector<std::unique_ptr<pack::Pack>> open_;
    std::unordered_map<std::string, Packs> versions_by_path_;
    std::unordered_map<std::string, Packs> packs_by_paths_;
};

struct MappedFile {
    std::string path;
    std::uint64_t offset = 0;
};

std::optional<MappedFile> fileMappedAt(const void* address);

} // namespace rocm_ck::host
