// What split, prune and merge are asked, and what they answer.
#pragma once

#include "base/parallel.hpp"
#include "pack/writer.hpp"
#include "split/parts.hpp"

namespace rocm_ck::host {

struct SplitOptions {
    std::string name;           ///< of the packs; if empty, that of the input
    std::string pack_directory; ///< within the output; if empty, the usual one
    std::string shim;           ///< the library to link in, if any; for a wheel, the file to carry
    std::string debug_pack;     ///< the file to set debug information aside in, if any
    std::string shim_notices;   ///< the licences that go with the file that a wheel carries
    bool strip_debug = false;
    bool drop_signature = false;
    bool overlays = false;
    bool dry_run = false;
    SplitRules rules;
    pack::WriteOptions packs;
    Progress progress = [](std::string_view, std::uint64_t, std::uint64_t) {};

    unsigned threads() const { return packs.threads != 0 ? packs.threads : availableCores(); }
};

struct RewrittenFile {
    std::string path;
    std::uint64_t bytes_before = 0;
    std::uint64_t bytes = 0;
    std::set<std::string> targets = {}; ///< that a pruned file still has
};

struct SplitReport {
    std::vector<Member> members; ///< as they were placed
    Parts parts;                 ///< for wheels, with the wheels' sizes
    bool is_pruned = false;
    std::uint64_t bytes_before = 0;
    std::vector<RewrittenFile> files;
    std::vector<pack::PackSummary> packs;
    std::vector<RewrittenFile> wheels;
    std::vector<std::string> warnings;
};

/// Runs `work(i)` on all threads, and reports `bytes(i)` as done after each.
template <class Size, class Work>
void runStep(const SplitOptions& options, std::string_view step, std::size_t count, Size bytes,
             Work work) {
    // The largest first, so that none is left to run alone at the end.
    std::vector<std::pair<std::uint64_t, std::size_t>> jobs;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < count; ++i)
        total += jobs.emplace_back(bytes(i), i).first;
    std::ranges::sort(jobs, std::greater());
    std::uint64_t done = 0;
    runInOrder(
        count, options.threads(), 0, [](std::size_t) { return std::uint64_t{0}; },
        [&](std::size_t i) {
            work(jobs[i].second);
            return jobs[i].first;
        },
        [&](std::size_t, std::uint64_t size) { options.progress(step, done += size, total); });
}

} // namespace rocm_ck::host
