#include "split/wheel/output_wheel.hpp"

namespace rocm_ck::host::wheel {
namespace {

constexpr std::uint32_t kPlainMode = S_IFREG | 0644;

/// Installers write every member as a regular file, and look only at whether it is executable.
std::uint32_t modeOf(const zip::Entry* entry) {
    const std::uint32_t permissions = entry != nullptr ? entry->mode & ACCESSPERMS : 0;
    return permissions != 0 ? S_IFREG | permissions : kPlainMode;
}

/// Deflate gains nothing on a pack whose objects are compressed.
bool isCompressed(const Member& member) {
    const bool is_pack =
        member.role == Member::Role::Pack || member.role == Member::Role::DebugPack;
    return is_pack && std::ranges::none_of(member.targets(), [](auto& target) {
               return isMappedPart(partOf(target));
           });
}

} // namespace

OutputWheel::OutputWheel(const InputWheel& input, FileName name, Staging& staging)
    : input_(input), name_(std::move(name)), staging_(staging), path_(staging.newPath()),
      info_(name_.distribution == input.name().distribution
                ? input.infoDirectory()
                : cat(name_.distribution, "-", name_.version, ".dist-info/")) {}

std::string OutputWheel::ownName(const std::string& name) const {
    if (name.starts_with(input_.infoDirectory()))
        return info_ + name.substr(input_.infoDirectory().size());
    if (name.starts_with(input_.dataDirectory()))
        return cat(info_.substr(0, info_.rfind('.')), ".data/",
                   name.substr(input_.dataDirectory().size()));
    return name;
}

void OutputWheel::add(const Member& member) {
    const zip::Entry* original = input_.find(member.name);
    items_[ownName(member.name)] = {original, member.staged,
                                    member.is_new ? member.status.st_mode : modeOf(original),
                                    !isCompressed(member)};
}

void OutputWheel::addInfo(const std::string& name, Bytes text) {
    OutputFile file(staging_.newPath());
    file.write(text);
    file.commit(OutputFile::Durability::None);
    items_[info_ + name] = {nullptr, file.path(), kPlainMode};
}

void OutputWheel::write(const SplitOptions& options) {
    // A signature of the old RECORD would not hold for the new one.
    for (const char* name : {"RECORD", "RECORD.jws", "RECORD.p7s"})
        items_.erase(info_ + name);
    // Installers that stream expect the metadata last.
    std::vector<std::pair<std::string, Item>> items(items_.begin(), items_.end());
    std::ranges::stable_partition(items,
                                  [&](const auto& item) { return !item.first.starts_with(info_); });
    const auto sizeOf = [&](std::size_t i) {
        const Item& item = items[i].second;
        return item.staged.empty() ? item.original->size : File(item.staged).size();
    };
    std::vector<std::string> lines(items.size());
    runStep(options, "hashing " + name_.distribution, items.size(), sizeOf, [&](std::size_t i) {
        const auto& [name, item] = items[i];
        lines[i] = recordLine(
            name, item.staged.empty() ? input_.hashOf(*item.original) : hashOfFile(item.staged),
            cat(sizeOf(i)));
    });
    addInfo("RECORD", join(lines, "") + recordLine(info_ + "RECORD", "", ""));
    items.emplace_back(info_ + "RECORD", items_.at(info_ + "RECORD"));

    // What is new is dated like the input's metadata, so that two runs give the same bytes.
    const std::uint32_t time = input_.find(input_.infoDirectory() + "METADATA")->time;
    // A low --level asks for speed. Beyond these, deflate gives much of one for little of the
    // other.
    const int level = std::clamp(options.packs.level.value_or(6), 4, 6);
    zip::Writer writer(path_);
    std::size_t done = 0;
    for (const auto& [name, item] : items) {
        zip::Entry entry =
            item.original != nullptr ? *item.original : zip::Entry{.name = "", .time = time};
        entry.name = name;
        entry.mode = item.mode;
        if (item.staged.empty()) {
            writer.copy(input_.file(), entry);
        } else {
            entry.method = item.compress ? zip::kDeflated : zip::kStored;
            writer.add(File(item.staged), entry, level, options.threads());
        }
        options.progress("writing " + name_.distribution, ++done, items.size());
    }
    writer.commit();
}

} // namespace rocm_ck::host::wheel
