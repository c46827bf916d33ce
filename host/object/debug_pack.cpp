#include "object/debug_pack.hpp"

#include "base/hash.hpp"
#include "object/elf.hpp"
#include "object/split_marker.hpp"
#include "object/strip.hpp"

#include <algorithm>

namespace rocm_ck::host {
namespace {

constexpr std::string_view kDebugPackKey = "D";
constexpr std::string_view kRecordMagic = "RCKD";

struct RecordHeader {
    std::uint64_t stripped_checksum;
    std::uint64_t original_checksum;
    std::uint64_t original_size;
};

/// Two builds can differ in nothing but their debug information, so the code pack names its own.
std::string keyOfOriginal(std::uint64_t checksum) { return cat("d", bytesOf(checksum)); }

/// A bundle may hold anything, and what is not a sound ELF64 file stays whole.
Buffer strippedCopy(Bytes object) {
    try {
        return stripDebug(Buffer(object));
    } catch (const Malformed&) {
        return Buffer(object);
    }
}

/// A run of the original that the stripped object has too.
struct Copy {
    std::uint64_t to;
    std::uint64_t from;
    std::uint64_t size;
};

/// Stripping changes the ELF header, leaves what is loaded in place, and moves the other sections.
std::vector<Copy> sharedRuns(Bytes original, Bytes stripped) {
    if (original == stripped)
        return {{0, 0, original.size()}};
    const Bytes body = original.substr(sizeof(Elf64_Ehdr));
    const auto differs = std::ranges::mismatch(body, stripped.substr(sizeof(Elf64_Ehdr))).in1;
    std::vector<Copy> copies{{sizeof(Elf64_Ehdr), sizeof(Elf64_Ehdr),
                              static_cast<std::uint64_t>(differs - body.begin())}};
    const ElfView whole(original);
    const ElfView small(stripped);
    std::map<std::uint32_t, const Elf64_Shdr*> kept;
    for (const Elf64_Shdr& section : small.sections())
        kept.emplace(section.sh_name, &section);
    for (const Elf64_Shdr& section : whole.sections()) {
        const auto twin = kept.extract(section.sh_name);
        const Bytes contents = whole.contents(section);
        if (!contents.empty() && section.sh_offset >= copies.back().to + copies.back().size &&
            twin && small.contents(*twin.mapped()) == contents)
            copies.push_back({section.sh_offset, twin.mapped()->sh_offset, contents.size()});
    }
    return copies;
}

Buffer makeRecord(Bytes original) {
    const Buffer stripped = strippedCopy(original);
    std::string record =
        cat(kRecordMagic,
            bytesOf(RecordHeader{hash64(stripped.view()), hash64(original), original.size()}));
    std::uint64_t done = 0;
    for (const Copy& copy : sharedRuns(original, stripped.view())) {
        putString(record, original.substr(done, copy.to - done));
        putVarint(record, copy.from);
        putVarint(record, copy.size);
        done = copy.to + copy.size;
    }
    putString(record, original.substr(done));
    if (restoreObject(stripped.view(), record).view() != original)
        throw Malformed("its debug information cannot be put back");
    return Buffer(record);
}

RecordHeader takeHeader(ByteReader& in) {
    if (in.take(kRecordMagic.size()) != kRecordMagic)
        throw Malformed("it is not a debug record");
    return in.fixed<RecordHeader>();
}

} // namespace

void setDebugAside(const std::vector<std::string>& paths, std::vector<pack::Output>& outputs,
                   std::vector<pack::Item>& items) {
    std::map<std::string, std::size_t> numbers;
    for (const std::string& path : paths)
        if (numbers.emplace(path, outputs.size()).second)
            outputs.push_back(
                {.path = path, .keys = {{std::string(kDebugPackKey), ""}}, .debug = true});
    const std::size_t count = items.size();
    items.reserve(2 * count);
    for (std::size_t i = 0; i < count; ++i) {
        pack::Item& record = items.emplace_back(items[i]);
        record.output = numbers.at(paths.at(record.output));
        record.load = [load = items[i].load, origin = record.origin] {
            return reading(origin,
                           [&] { return pack::Object{makeRecord(load().bytes.view()), {}}; });
        };
        items[i].load = [load = items[i].load] {
            pack::Object object = load();
            Buffer stripped = strippedCopy(object.bytes.view());
            if (stripped.view() != object.bytes.view())
                object.keys.push_back({keyOfOriginal(hash64(object.bytes.view())), ""});
            object.bytes = std::move(stripped);
            return object;
        };
    }
}

bool isDebugPack(const pack::Pack& pack) { return !pack.findKey(kDebugPackKey).empty(); }

Buffer restoreObject(Bytes stripped, Bytes record) {
    ByteReader in(record);
    const RecordHeader header = takeHeader(in);
    if (hash64(stripped) != header.stripped_checksum)
        throw Malformed("it was made for other code");
    // A byte is copied at most twice: with the loaded bytes, and with its section.
    Buffer original(pack::withinLimit(header.original_size, 2 * stripped.size() + record.size(),
                                      "bytes in the original"));
    std::uint64_t done = 0;
    const auto append = [&](Bytes piece) {
        pack::withinLimit(done + piece.size(), original.size(), "bytes in the original");
        done += piece.copy(original.data() + done, piece.size());
    };
    for (append(in.string()); !in.done(); append(in.string())) {
        const std::uint64_t from = in.varint();
        append(slice(stripped, from, in.varint()));
    }
    if (done != original.size() || hash64(original.view()) != header.original_checksum)
        throw Malformed("the restored object fails its checksum");
    return original;
}

DebugPack::DebugPack(const std::string& path, const pack::Pack& code)
    : debug_(pack::Pack::open(path)), code_(&code) {
    if (!isDebugPack(*debug_))
        throw Error(ROCM_CK_INVALID_ARGUMENT, path, " is not a debug pack");
    if (isDebugPack(code))
        throw Error(ROCM_CK_INVALID_ARGUMENT, code.path(), " is a debug pack, and holds no code");
    debug_->verifyLayout();
    // Merging files a binary's entries under another build, and leaves their code as it was.
    for (const pack::Entry& entry : debug_->entries())
        records_.emplace(NameAndTarget(withoutBuild(entry.name), entry.target), entry);
    for (pack::KeyRecord& record : code.keys())
        if (record.key.starts_with('d'))
            ties_[{std::move(record.name), std::move(record.target)}] = std::move(record.key);
}

Buffer DebugPack::original(const pack::Entry& entry) const {
    const Buffer stripped = code_->read(entry);
    // A pack with no tie for the entry was stripped or repacked, and only its code can tell.
    const auto tie = ties_.find({entry.name, entry.target});
    const char* cause = "it has no record";
    const auto [first, last] =
        records_.equal_range(NameAndTarget(withoutBuild(entry.name), entry.target));
    for (auto found = first; found != last; ++found) {
        const Buffer record = debug_->read(found->second);
        const std::string subject = cat(debug_->path(), ", entry '", found->second.name, "'");
        ByteReader in(record.view());
        const RecordHeader header = reading(subject, [&] { return takeHeader(in); });
        if (header.stripped_checksum != hash64(stripped.view()))
            cause = "the code differs";
        else if (tie != ties_.end() && tie->second != keyOfOriginal(header.original_checksum))
            cause = "the debug information differs";
        else
            return reading(subject, [&] { return restoreObject(stripped.view(), record.view()); });
    }
    throw Error(ROCM_CK_INVALID_ARGUMENT, debug_->path(), " belongs to another build than ",
                code_->path(), ": for '", entry.name, "' on ", entry.target, ", ", cause);
}

} // namespace rocm_ck::host
