#include "compat/split_finder.hpp"

#include "base/environment.hpp"

#include <algorithm>
#include <filesystem>
#include <mutex>

namespace rocm_ck::host {
namespace {

namespace fs = std::filesystem;
using Outcome = SplitLookup::Outcome;

std::vector<std::string> pathList(const char* variable) {
    constexpr char kSeparator = fs::path::preferred_separator == '/' ? ':' : ';';
    std::vector<std::string> paths;
    for (const std::string_view path : split(environmentOrEmpty(variable), kSeparator))
        if (!path.empty())
            paths.emplace_back(path);
    return paths;
}

bool isOn(const char* variable) {
    const std::string_view value = environmentOrEmpty(variable);
    return !value.empty() && value[0] != '0';
}

struct Request {
    const SplitMarker& marker;
    std::string_view binary;
    std::uint64_t unit = 0;
    std::vector<std::string> candidates;
};

void lookIn(const SplitFinder::Packs& packs, const Request& request, SplitLookup& lookup) {
    const SplitMarker& marker = request.marker;
    const std::string name = marker.entryName(request.unit);
    lookup.outcome = packs.empty() ? Outcome::NoPack : Outcome::NoTarget;
    for (const std::string& target : request.candidates)
        for (const pack::Pack* pack : packs) {
            if (std::ranges::find(pack->targets(), target) == pack->targets().end())
                continue;
            lookup.outcome = Outcome::NoEntry;
            const std::optional<pack::Entry> entry = pack->find(name, target);
            if (entry) {
                Buffer code = pack->read(*entry);
                if (const Bytes owner = marker.ownerOf(request.unit, target, code.view());
                    !owner.empty()) {
                    lookup = {Outcome::Found, std::move(code), std::string(owner), {}};
                    return;
                }
            }
            const std::vector<std::string> own = marker.targetsOf(request.unit);
            const bool expected =
                !marker.table.empty() && std::ranges::find(own, target) != own.end();
            if (entry || expected)
                lookup.problems.push_back(
                    {pack->path(), anotherBuild(pack->path(), request.binary)});
        }
}

} // namespace

std::string anotherBuild(std::string_view pack, std::string_view binary) {
    return cat(pack, " belongs to another build than ", binary);
}

std::vector<std::string> candidatesFor(std::string_view target) {
    constexpr std::string_view kTriple = "amdgcn-amd-amdhsa--";
    constexpr std::size_t kMaxFeatures = 8;
    const std::vector<std::string_view> parts =
        split(target.substr(target.starts_with(kTriple) ? kTriple.size() : 0), ':');
    const std::size_t features = std::min(parts.size() - 1, kMaxFeatures);
    std::vector<std::string> candidates;
    for (unsigned subset = 1U << features; subset-- > 0;) {
        std::string& candidate = candidates.emplace_back(parts[0]);
        for (std::size_t i = 1; i <= features; ++i)
            if ((subset >> (features - i) & 1) != 0)
                candidate.append(":").append(parts[i]);
    }
    return candidates;
}

std::vector<std::string> packPaths(const SplitMarker& marker, std::string_view binary_path,
                                   const std::vector<std::string>& candidates) {
    // A group's pack may have a copy of generic code, for a member that the binary has no other
    // for.
    const auto needsGeneric = [&](std::string_view candidate) {
        const auto is_generic = [](Bytes name) { return name.ends_with("-generic"); };
        return std::ranges::any_of(marker.processors, is_generic) && candidate.starts_with("gfx") &&
               candidate.find(':') == Bytes::npos &&
               std::ranges::count(marker.processors, candidate) == 0 &&
               std::ranges::count(marker.parts, candidate) == 0;
    };
    // A path without the placeholder serves any target, unless the marker says whose it is.
    const auto serves = [&](Bytes path) {
        bool claimed = false;
        for (std::size_t i = 0; i < marker.parts.size(); ++i) {
            if (!path.ends_with(cat("_", marker.parts[i], kPackExtension)))
                continue;
            claimed = true;
            for (const std::string& candidate : candidates)
                if (candidate == marker.targets[i] || candidate == marker.parts[i] ||
                    marker.targets[i].starts_with(candidate + ":") ||
                    (!marker.targets[i].starts_with(marker.parts[i]) && needsGeneric(candidate)))
                    return true;
        }
        return !claimed;
    };
    std::vector<std::string> paths;
    for (const Bytes pattern : marker.search_paths) {
        const std::string base =
            fs::path(pattern).is_absolute() ? "" : directoryOf(binary_path) + "/";
        const std::size_t at = pattern.find(kTargetPlaceholder);
        if (at == Bytes::npos && serves(pattern))
            paths.push_back(cat(base, pattern));
        for (std::size_t i = 0; at != Bytes::npos && i < candidates.size(); ++i)
            paths.push_back(cat(base, pattern.substr(0, at), candidates[i],
                                pattern.substr(at + kTargetPlaceholder.size())));
    }
    return paths;
}

SplitFinder::SplitFinder()
    : paths_instead_(pathList("ROCM_KPACK_PATH")),
      paths_before_(pathList("ROCM_KPACK_PATH_PREFIX")), disabled_(isOn("ROCM_KPACK_DISABLE")),
      debug_(isOn("ROCM_KPACK_DEBUG")) {}

void SplitFinder::trace(std::string_view text) const {
    if (debug_)
        std::fprintf(stderr, "kpack: %s\n", printable(text).c_str());
}

std::vector<std::string> SplitFinder::pathsFor(const SplitMarker& marker,
                                               std::string_view binary_path,
                                               const std::vector<std::string>& candidates) const {
    if (!paths_instead_.empty())
        return paths_instead_;
    std::vector<std::string> paths = paths_before_;
    std::ranges::move(packPaths(marker, binary_path, candidates), std::back_inserter(paths));
    return paths;
}

const pack::Pack* SplitFinder::openCurrent(const std::string& path) {
    // Binaries that reach a pack by different ways share it.
    const std::optional<FileIdentity> identity = identityOf(path);
    for (const std::unique_ptr<pack::Pack>& pack : open_)
        if (pack->file().identity() == identity && !pack->file().changedSinceOpened())
            return pack.get();
    const std::string real = realPath(path);
    open_.push_back(pack::Pack::open(real.empty() ? path : real));
    trace("opened " + open_.back()->path());
    return open_.back().get();
}

SplitFinder::Packs SplitFinder::open(const std::vector<std::string>& paths,
                                     std::vector<PackProblem>& problems) {
    const std::scoped_lock lock(mutex_);
    Packs packs;
    for (const std::string& path : paths) {
        Packs& versions = versions_by_path_[path];
        // One that was overwritten in place has nothing more to give.
        std::erase_if(versions,
                      [](const pack::Pack* pack) { return pack->file().changedSinceOpened(); });
        try {
            const pack::Pack* current = openCurrent(path);
            if (std::ranges::find(versions, current) == versions.end())
                versions.push_back(current);
        } catch (const Error& error) {
            const auto* system = dynamic_cast<const SystemError*>(&error);
            const bool missing = system != nullptr && SystemError::meansAbsent(system->number());
            const std::string shown = fs::path(path).lexically_normal().string();
            problems.push_back({shown, missing ? shown + " is missing" : error.what(), missing});
            trace(problems.back().text);
        }
        packs.insert(packs.end(), versions.begin(), versions.end());
    }
    return packs;
}

SplitLookup SplitFinder::find(const SplitMarker& marker, std::string_view binary_path,
                              std::uint64_t index, std::span<const char* const> targets) {
    Request request{marker, binary_path, index, {}};
    for (const char* target : targets)
        if (target != nullptr)
            std::ranges::move(candidatesFor(target), std::back_inserter(request.candidates));
    const std::vector<std::string> paths = pathsFor(marker, binary_path, request.candidates);
    const std::string key = join(paths, std::string_view("\0", 1));

    // Which paths exist is remembered until a look-up fails, so a hit never asks the file system.
    SplitLookup lookup;
    Packs packs;
    {
        const std::shared_lock lock(mutex_);
        if (const auto known = packs_by_paths_.find(key); known != packs_by_paths_.end())
            packs = known->second;
    }
    try {
        lookIn(packs, request, lookup);
    } catch (const Error& error) {
        trace(error.what()); // If the pack has not been repaired, the second try says so.
    }
    if (lookup.outcome != Outcome::Found) {
        lookup.problems.clear();
        packs = open(paths, lookup.problems);
        {
            const std::scoped_lock lock(mutex_);
            packs_by_paths_[key] = packs;
        }
        lookIn(packs, request, lookup);
    }
    if (debug_) {
        for (const PackProblem& problem : lookup.problems)
            if (!problem.missing)
                trace(problem.text);
        const std::string name = marker.entryName(index);
        trace(lookup.outcome == Outcome::Found ? cat("found ", name, " for ", lookup.target)
                                               : cat("no ", name, " in ", join(paths, ", ")));
    }
    return lookup;
}

} // namespace rocm_ck::host
