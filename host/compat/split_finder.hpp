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

struct SplitLookup {
    enum class Outcome : std::uint8_t { Found, NoPack, NoTarget, NoEntry };

    Outcome outcome = Outcome::NoPack;
    Buffer code;
    std::string target;
    std::vector<std::string> tried; ///< every path, with the cause if it could not be opened
};

/// Thread-safe. Reads the environment once, when it is made.
class SplitFinder {
public:
    SplitFinder();

    bool disabled() const { return disabled_; }

    /// Tries each target in turn, and for each its feature subsets from the most specific down.
    SplitLookup find(const SplitMarker& marker, std::string_view binary_path, std::uint64_t index,
                     std::span<const char* const> targets);

private:
    using Packs = std::vector<const pack::Pack*>;

    std::vector<std::string> pathsFor(const SplitMarker& marker, std::string_view binary_path,
                                      const std::vector<std::string>& candidates) const;
    Packs openAll(const std::vector<std::string>& paths, SplitLookup& lookup);
    void trace(std::string_view text) const;

    std::vector<std::string> paths_instead_;
    std::vector<std::string> paths_before_;
    bool disabled_;
    bool debug_;
    std::shared_mutex mutex_;
    std::unordered_map<std::string, std::unique_ptr<pack::Pack>> open_;
    std::unordered_map<std::string, Packs> packs_by_paths_;
};

struct MappedFile {
    std::string path;
    std::uint64_t offset = 0;
};

std::optional<MappedFile> fileMappedAt(const void* address);

} // namespace rocm_ck::host
