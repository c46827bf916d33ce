#include "split/shim/split_binary.hpp"

#include <link.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>
#include <set>

namespace rocm_ck::host {

std::optional<std::string> loadedFileAt(const void* address) {
    struct Search {
        std::uintptr_t address;
        const char* name;
    } search{reinterpret_cast<std::uintptr_t>(address), nullptr};
    ::dl_iterate_phdr(
        [](dl_phdr_info* file, std::size_t, void* data) {
            Search& wanted = *static_cast<Search*>(data);
            for (const auto& segment : std::span(file->dlpi_phdr, file->dlpi_phnum))
                if (segment.p_type == PT_LOAD &&
                    wanted.address - file->dlpi_addr - segment.p_vaddr < segment.p_memsz)
                    wanted.name = file->dlpi_name;
            return wanted.name != nullptr ? 1 : 0;
        },
        &search);
    return search.name != nullptr ? std::optional<std::string>(search.name) : std::nullopt;
}

void reportOnce(const std::string& message) {
    struct Reported {
        std::mutex mutex;
        std::set<std::string> messages;
    };
    static auto* const reported = new Reported;
    const std::scoped_lock lock(reported->mutex);
    if (!reported->messages.insert(message).second)
        return;
    // Not through stdio: the thread that waits for this one may hold the stream's lock.
    const std::string line = cat("rocm_ck: ", printable(message), "\n");
    [[maybe_unused]] const ssize_t nobody_to_tell =
        ::write(STDERR_FILENO, line.data(), line.size());
}

SplitBinary::SplitBinary(const void* marker) {
    const std::string loaded_as = loadedFileAt(marker).value_or("");
    path_ = realPath(loaded_as);
    if (path_.empty())
        path_ = fileMappedAt(marker).value_or(MappedFile{}).path;
    if (path_.empty())
        throw Error(ROCM_CK_IO_ERROR, "cannot find a split binary's path in /proc/self/maps");
    marker_ = reading(path_, [&] {
        return SplitMarker::parse({static_cast<const char*>(marker), SplitMarker::kMaxSize});
    });
    // Some installers link each file into place from a cache, where the packs are not beside it.
    if (!loaded_as.empty() && loaded_as != path_ && !hasPackBeside(path_) &&
        hasPackBeside(loaded_as))
        path_ = std::filesystem::absolute(loaded_as);
}

bool SplitBinary::hasPackBeside(const std::string& path) const {
    const std::vector<Bytes>& names = marker_.parts.empty() ? marker_.processors : marker_.parts;
    return std::ranges::any_of(
        finder_.pathsFor(marker_, path, {names.begin(), names.end()}),
        [](const std::string& pack) { return identityOf(pack).has_value(); });
}

SplitFinder::Packs SplitBinary::packsFor(const std::string& target,
                                         std::vector<PackProblem>& problems) {
    return finder_.open(finder_.pathsFor(marker_, path_, {target}), problems);
}

void SplitBinary::reportMiss(std::string_view gpu, const std::vector<PackProblem>& problems,
                             bool built_for_it) const {
    std::vector<std::string> clauses;
    for (const PackProblem& problem : problems)
        if (std::ranges::find(clauses, problem.text) == clauses.end())
            clauses.push_back(problem.text);
    const std::string command = marker_.installCommand(std::string(gpu.substr(0, gpu.find(':'))));
    if (!built_for_it)
        clauses.push_back("it was built for " + join(marker_.processors, ", "));
    else if (!command.empty())
        clauses.push_back("install the code with: " + command);
    reportOnce(
        cat(path_, " has no code for ", gpu, clauses.empty() ? "" : ": ", join(clauses, "; ")));
}

} // namespace rocm_ck::host
