#include "catalogue/pack_finder.hpp"

#include "base/environment.hpp"

namespace rocm_ck::host {
namespace {

constexpr std::string_view kPackSuffix = ".kpack";

/// Where PROCESSOR starts in NAME_PROCESSOR. Both may hold underscores.
std::size_t processorStart(std::string_view stem) {
    for (std::size_t at = stem.rfind('_'); at != std::string_view::npos && at > 0;
         at = stem.rfind('_', at - 1))
        if (TargetId::tryParse(stem.substr(at + 1)))
            return at + 1;
    return stem.size();
}

std::string_view stemOf(std::string_view path) {
    const std::string_view file = fileNameOf(path);
    return file.substr(0, file.size() - kPackSuffix.size());
}

} // namespace

PackName PackName::of(std::string_view path) {
    const std::string_view stem = stemOf(path);
    const std::size_t start = processorStart(stem);
    const std::optional<TargetId> id = TargetId::tryParse(stem.substr(start));
    // "gfx942_old" reads as a processor too, but no real one has an underscore after "gfx".
    if (!id || (id->processor.starts_with("gfx") && id->processor.find('_') != std::string::npos))
        return {};
    return {std::string(stem.substr(0, start - 1)), id->processor};
}

std::string processorOfPackFile(std::string_view file_name) {
    return PackName::of(file_name).processor;
}

std::vector<Error> ignoredTables(const Survey& survey) {
    std::vector<Error> ignored;
    for (const std::string& path : survey.tuning_files)
        try {
            readTuningFile(path);
        } catch (const Error& error) {
            ignored.emplace_back(error.status(), "a tuning table is ignored: ", error.what());
        }
    return ignored;
}

FoundPack PackFinder::open(const std::string& path) {
    FoundPack found{path, processorOfPackFile(path), nullptr, std::nullopt};
    std::shared_ptr<pack::Pack>& cached = packs_[path];
    try {
        if (cached && identityOf(path) != cached->file().identity()) {
            std::erase_if(images_, [&](const auto& each) { return get<0>(each.first) == cached; });
            cached.reset();
        }
        if (!cached) {
            cached = pack::Pack::open(path);
            logDebug("opened ", path);
        }
        found.pack = cached;
    } catch (const SystemError& error) {
        found.failure = error;
        found.error_number = error.number();
    } catch (const Error& error) {
        found.failure = error;
    }
    if (found.failure)
        logDebug("skipped: ", found.failure->what());
    return found;
}

void PackFinder::surveyFile(const std::string& path, const TargetId* device, Survey& survey) {
    if (path.ends_with(kTuningExtension))
        survey.tuning_files.push_back(path);
    if (!path.ends_with(kPackSuffix))
        return;
    const std::string_view stem = stemOf(path);
    if (!name_.empty() && stem != name_ && stem.substr(0, processorStart(stem)) != name_ + "_")
        return;
    const std::string processor = processorOfPackFile(path);
    if (device == nullptr || processor.empty() || processor == device->processor ||
        processor == device->generic())
        survey.packs.push_back(open(path));
    else
        survey.closed.insert(path);
}

Survey PackFinder::survey(const TargetId* device) {
    Survey survey;
    for (const std::string& directory : directories_)
        try {
            logDebug("searching ", directory);
            for (const std::string& file : listDirectory(directory))
                if (!file.starts_with('.'))
                    surveyFile(cat(directory, "/", file), device, survey);
        } catch (const SystemError& error) {
            logDebug("skipped: ", error.what());
            survey.packs.push_back({directory, {}, nullptr, error, error.number()});
        }
    return survey;
}

std::shared_ptr<const Image> PackFinder::image(const std::shared_ptr<pack::Pack>& pack,
                                               const std::string& entry,
                                               const std::string& target) {
    EntryKey key{pack, entry, target};
    if (const auto known = images_.find(key); known != images_.end())
        return known->second;
    const std::optional<pack::Entry> found = pack->find(entry, target);
    if (!found)
        throw Malformed("the index lists it, but the pack does not hold it");
    logDebug("decoding '", entry, "' for ", target, " in ", pack->path());
    auto image = std::make_shared<Image>();
    image->bytes = pack->read(*found);
    image->hash = hash128(image->bytes.view());
    image->object = inspectCodeObject(image->bytes.view());
    for (const KernelInfo& kernel : image->object.kernels)
        image->kernels_by_name.emplace(kernel.name, &kernel);
    images_.emplace(std::move(key), image);
    return image;
}

const std::vector<Timing>& PackFinder::table(const std::string& path) {
    Table& known = tables_[path];
    if (const std::optional<FileIdentity> now = identityOf(path); !now || now != known.identity)
        known = {now, readTuningFile(path)};
    return known.timings;
}

void PackFinder::forget() {
    packs_.clear();
    images_.clear();
    tables_.clear();
}

} // namespace rocm_ck::host
