// A split binary that this process has loaded: its marker, its packs, and what to say without them.
#pragma once

#include "compat/split_finder.hpp"

namespace rocm_ck::host {

/// The name by which the dynamic loader knows the file at an address; empty for the program.
/// Unlike dladdr, it does not search the file's symbols.
std::optional<std::string> loadedFileAt(const void* address);

/// Prints a line on stderr, unless it has done so before.
void reportOnce(const std::string& message);

/// Thread-safe. Each binary opens its own packs, so one that is loaded after an upgrade gets the
/// new ones, and one that was loaded before keeps the old.
class SplitBinary {
public:
    explicit SplitBinary(const void* marker);

    const std::string& path() const { return path_; }
    const SplitMarker& marker() const { return marker_; }
    SplitFinder& finder() { return finder_; }

    /// The packs for a target or a part, with the cause for each path that has none.
    SplitFinder::Packs packsFor(const std::string& target, std::vector<PackProblem>& problems);
    bool hasAnyPack() const { return hasPackBeside(path_); }
    /// Says once that `gpu` gets no code, why, and how to install it if the binary knows that.
    void reportMiss(std::string_view gpu, const std::vector<PackProblem>& problems,
                    bool built_for_it = true) const;

private:
    bool hasPackBeside(const std::string& path) const;

    std::string path_;
    SplitMarker marker_;
    SplitFinder finder_;
};

} // namespace rocm_ck::host
