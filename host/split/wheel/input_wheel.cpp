#include "split/wheel/input_wheel.hpp"

namespace rocm_ck::host::wheel {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kInfoSuffix = ".dist-info/";
constexpr std::uint64_t kMaxTextSize = 64 << 20;

void checkName(const std::string& name) {
    const std::vector<std::string_view> pieces = split(name, '/');
    if (name.starts_with('/') || name.find('\\') != std::string::npos || pieces[0].find(':') == 1 ||
        std::ranges::count(pieces, "..") > 0)
        throw Malformed("member ", name, " leads out of its directory");
    const bool has_control = std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
    if (has_control || !isUtf8(name) ||
        std::ranges::count(pieces, "") + std::ranges::count(pieces, ".") > 0)
        throw Malformed("member ", name, " does not have a plain name");
}

/// Both go into file names and into commands that users are told to run.
bool consistsOf(std::string_view text, std::string_view marks) {
    return !text.empty() && std::isalnum(static_cast<unsigned char>(text[0])) != 0 &&
           std::ranges::all_of(text, [&](unsigned char c) {
               return std::isalnum(c) != 0 ||
                      marks.find(static_cast<char>(c)) != std::string_view::npos;
           });
}

} // namespace

bool isWheelPath(const std::string& path) {
    std::error_code absent;
    return path.ends_with(".whl") && !fs::is_directory(path, absent);
}

std::string hashOfFile(const std::string& path) {
    const File file(path);
    Sha256 hash;
    file.stream(0, file.size(), [&](Bytes piece) { hash.add(piece); });
    return hash.text();
}

InputWheel::InputWheel(const std::string& path) : file_(path) {
    reading(path, [&] {
        entries_ = zip::readEntries(file_);
        name_ = FileName::parse(fileNameOf(path));
        checkNames();
        readMetadata();
    });
}

void InputWheel::checkNames() {
    for (const zip::Entry& entry : entries_)
        checkName(entry.name.substr(0, entry.name.size() - (entry.name.ends_with('/') ? 1 : 0)));
    std::erase_if(entries_, [](const zip::Entry& entry) { return entry.name.ends_with('/'); });
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        const std::string& name = entries_[i].name;
        if (!by_name_.emplace(name, i).second)
            throw Malformed("it has two members named ", name);
        const std::string top = name.substr(0, name.find('/') + 1);
        if (top.ends_with(kInfoSuffix) && !info_.empty() && top != info_)
            throw Malformed("it has both ", info_, " and ", top);
        if (top.ends_with(kInfoSuffix))
            info_ = top;
    }
    if (info_.empty())
        throw Malformed("it is not a wheel: it has no .dist-info directory");
}

void InputWheel::readMetadata() {
    metadata_ = Headers(text(info_ + "METADATA"));
    description_ = Headers(text(info_ + "WHEEL"));
    if (!description_.first("Wheel-Version").starts_with("1."))
        throw Malformed(info_, "WHEEL is not of version 1");
    const std::string project = metadata_.first("Name");
    if (!consistsOf(project, "-_.") || !consistsOf(metadata_.first("Version"), "-_.+!"))
        throw Malformed(info_, "METADATA has no valid Name and Version");
    if (normalised(project) != normalised(name_.distribution))
        throw Malformed("its METADATA says that it is ", project, ", not ", name_.distribution);

    std::map<std::string, std::string> installed;
    const auto key = [&](const std::string& name) {
        return name_.platform.starts_with("win") ? lowerCase(installedName(name))
                                                 : installedName(name);
    };
    for (const zip::Entry& entry : entries_)
        if (const auto [other, is_new] = installed.emplace(key(entry.name), entry.name); !is_new)
            throw Malformed("members ", other->second, " and ", entry.name,
                            " are installed as one file");
    for (const zip::Entry& entry : entries_)
        for (const std::string& directory : directoriesAbove(key(entry.name)))
            if (installed.contains(directory))
                throw Malformed("member ", installed[directory], " is a file, and ", entry.name,
                                " needs it to be a directory");
}

std::string InputWheel::dataDirectory() const {
    return info_.substr(0, info_.size() - kInfoSuffix.size()) + ".data/";
}

std::string InputWheel::installedName(const std::string& name) const {
    const std::string data = dataDirectory();
    if (!name.starts_with(data))
        return "site/" + name;
    const std::size_t end = std::min(name.find('/', data.size()), name.size());
    const std::string scheme = name.substr(data.size(), end - data.size());
    const std::map<std::string, std::string> places{
        {"purelib", "site"}, {"platlib", "site"}, {"data", "prefix"}, {"scripts", "prefix/bin"}};
    return (places.contains(scheme) ? places.at(scheme) : scheme) + name.substr(end);
}

const zip::Entry* InputWheel::find(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? &entries_[found->second] : nullptr;
}

std::string InputWheel::text(const std::string& name) const {
    const zip::Entry* entry = find(name);
    if (entry == nullptr)
        throw Malformed("it is not a wheel: it has no ", name);
    if (entry->size > kMaxTextSize)
        throw Malformed("member ", name, " has ", entry->size, " bytes, and the limit is ",
                        kMaxTextSize >> 20, " MiB");
    std::string text;
    zip::read(file_, *entry, [&](Bytes piece) { text += piece; });
    return text;
}

/// Returns its hash, unless it is now on disk: most such members will change.
std::string InputWheel::unpackOne(const zip::Entry& entry, const std::string& path) {
    std::string head;
    std::optional<OutputFile> out;
    Sha256 hash;
    bool decided = false;
    zip::read(file_, entry, [&](Bytes piece) {
        if (!decided) {
            head += piece;
            if (head.size() < std::min(kHeadSize, entry.size))
                return;
            decided = true;
            piece = head;
            if (isWorthReading(head)) {
                std::error_code writing_will_report_it;
                fs::create_directories(directoryOf(path), writing_will_report_it);
                out.emplace(path);
            }
        }
        if (out)
            out->write(piece);
        else
            hash.add(piece);
    });
    if (out)
        out->commit(OutputFile::Durability::None);
    return out ? "" : hash.text();
}

std::vector<TreeNode> InputWheel::unpack(Staging& staging, const SplitOptions& options) {
    unpacked_ = staging.newPath() + "/";
    hashes_.resize(entries_.size());
    reading(file_.path(), [&] {
        runStep(
            options, "unpacking", entries_.size(), [&](std::size_t i) { return entries_[i].size; },
            [&](std::size_t i) {
                hashes_[i] = unpackOne(entries_[i], unpacked_ + entries_[i].name);
            });
    });
    std::vector<TreeNode> nodes;
    std::set<std::string> directories;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
        const zip::Entry& entry = entries_[i];
        TreeNode& node = nodes.emplace_back(
            TreeNode{hashes_[i].empty() ? unpacked_ + entry.name : "", entry.name});
        node.status.st_mode = S_IFREG;
        node.status.st_size = static_cast<off_t>(entry.size);
        directories.merge(directoriesAbove(entry.name));
    }
    for (const std::string& directory : directories)
        nodes.emplace_back(TreeNode{"", directory}).status.st_mode = S_IFDIR;
    std::ranges::sort(nodes, {}, &TreeNode::name);
    return nodes;
}

std::string InputWheel::hashOf(const zip::Entry& entry) const {
    const std::string& hash = hashes_[by_name_.at(entry.name)];
    return hash.empty() ? hashOfFile(unpacked_ + entry.name) : hash;
}

std::string InputWheel::inOwnWords(std::string message) const {
    const std::string own = file_.path() + ": ";
    for (std::size_t at = 0;
         !unpacked_.empty() && (at = message.find(unpacked_, at)) != std::string::npos;
         at += own.size())
        message.replace(at, unpacked_.size(), own);
    return message;
}

} // namespace rocm_ck::host::wheel
