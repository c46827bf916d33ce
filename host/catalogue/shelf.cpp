#include "catalogue/shelf.hpp"

#include "base/environment.hpp"
#include "catalogue/tuning.hpp"

namespace rocm_ck::host {
namespace {

constexpr std::string_view kPackExtension = ".kpack";

/// Where PROCESSOR starts in NAME_PROCESSOR. Both may hold underscores.
std::size_t processorStart(std::string_view stem) {
    for (std::size_t at = stem.rfind('_'); at != std::string_view::npos && at > 0;
         at = stem.rfind('_', at - 1))
        if (TargetId::tryParse(stem.substr(at + 1)))
            return at + 1;
    return stem.size();
}

std::string_view stemOf(std::string_view file_name) {
    return file_name.substr(0, file_name.size() - kPackExtension.size());
}

} // namespace

std::string processorOfPackFile(std::string_view file_name) {
    const std::string_view stem = stemOf(file_name);
    const std::optional<TargetId> id = TargetId::tryParse(stem.substr(processorStart(stem)));
    // "gfx942_old" reads as a processor too, but no real one has an underscore after "gfx".
    if (!id || (id->processor.starts_with("gfx") && id->processor.find('_') != std::string::npos))
        return "";
    return id->processor;
}

ShelvedPack Shelf::open(std::string path, std::string processor) {
    ShelvedPack shelved{std::move(path), std::move(processor), nullptr, std::nullopt};
    std::shared_ptr<pack::Pack>& cached = open_[shelved.path];
    try {
        if (!cached || identityOf(shelved.path) != cached->file().identity()) {
            cached.reset();
            cached = pack::Pack::open(shelved.path);
            logDebug("opened ", shelved.path);
        }
        shelved.pack = cached;
    } catch (const Error& error) {
        logDebug("skipped: ", error.what());
        shelved.failure = error;
    }
    return shelved;
}

Survey Shelf::survey(const TargetId* device) {
    Survey survey;
    for (const std::string& directory : directories_) {
        logDebug("searching ", directory);
        for (const std::string& file : listDirectory(directory)) {
            if (file.starts_with('.'))
                continue;
            if (file.ends_with(kTuningExtension))
                survey.tuning_files.push_back(cat(directory, "/", file));
            if (!file.ends_with(kPackExtension))
                continue;
            std::string processor = processorOfPackFile(file);
            const std::string_view stem = stemOf(file);
            if (!name_.empty() && stem != name_ &&
                stem.substr(0, processorStart(stem)) != name_ + "_")
                continue;
            if (device == nullptr || processor.empty() || processor == device->processor ||
                processor == device->generic())
                survey.packs.push_back(open(cat(directory, "/", file), std::move(processor)));
            else
                survey.other_targets.insert(std::move(processor));
        }
    }
    return survey;
}

} // namespace rocm_ck::host
