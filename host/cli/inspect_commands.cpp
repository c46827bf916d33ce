// `ls` and `verify`.
#include "cli/output.hpp"
#include "cli/sizes.hpp"
#include "cli/split_commands.hpp"
#include "object/debug_pack.hpp"
#include "object/pack_inputs.hpp"
#include "pack/pack.hpp"

#include <nlohmann/json.hpp>
#include <unistd.h>

namespace rocm_ck::cli {

using namespace host;
using Json = nlohmann::ordered_json;

namespace {

const char* formatName(pack::Pack::Kind kind) {
    if (kind == pack::Pack::Kind::Foreign)
        return "kpack-v1";
    return kind == pack::Pack::Kind::Compact ? "compact" : "kpack-v1-indexed";
}

/// Without `sizes`, only the index is read.
Json describePack(const std::string& path, Sizes* sizes) {
    const std::unique_ptr<pack::Pack> opened = pack::Pack::open(path);
    const bool is_debug_pack = sizes != nullptr && isDebugPack(*opened);
    Json entries = Json::array();
    for (const pack::Entry& entry : opened->entries()) {
        entries.push_back({{"name", entry.name}, {"target", entry.target}, {"size", entry.size}});
        if (const std::optional<std::uint64_t> stored = opened->storedSize(entry))
            entries.back()["stored_size"] = *stored;
        if (is_debug_pack)
            sizes->addDebugRecord(entry.size);
        else if (sizes != nullptr)
            sizes->addObject(opened->read(entry).view(), entry.name, entry.target);
    }
    return {{"format", formatName(opened->kind())}, {"entries", std::move(entries)}};
}

/// Under the names that `pack` would give them.
Json describeInput(const std::string& path, Sizes* sizes) {
    Json entries = Json::array();
    for (const pack::Item& item :
         ItemMaker({.index_kernels = false}).fromFile(listInputFiles({path}).front())) {
        entries.push_back({{"name", item.name}, {"target", item.target}, {"size", item.size}});
        if (sizes != nullptr)
            sizes->addObject(item.load().bytes.view(), item.name, item.target);
    }
    return {{"format", "unpacked"}, {"entries", std::move(entries)}};
}

} // namespace

int runList(const PackCall& call) {
    if (const std::optional<int> status = listSplit(call.input, call.json))
        return *status;
    const bool unpacked = isPackInput(File(call.input));
    // Unasked only for people: it reads every object, and scripts expect nothing but rows.
    const bool with_sizes = call.sizes || (!call.json && ::isatty(STDOUT_FILENO) != 0);
    Sizes sizes;
    Json listing =
        (unpacked ? describeInput : describePack)(call.input, with_sizes ? &sizes : nullptr);
    if (call.json) {
        if (with_sizes)
            listing["sizes"] = sizes.json();
        printJson(listing);
        return kYes;
    }
    std::vector<std::vector<std::string>> rows{{"TARGET", "SIZE", "NAME"}};
    for (const Json& entry : listing["entries"])
        rows.push_back({entry["target"].get<std::string>(), cat(entry["size"].get<std::uint64_t>()),
                        entry["name"].get<std::string>()});
    printTable(rows);
    if (with_sizes)
        sizes.print();
    return kYes;
}

std::size_t verifyPack(const std::string& path) {
    const std::unique_ptr<pack::Pack> opened = pack::Pack::open(path);
    const std::vector<pack::Entry> entries = opened->entries();
    // Entries first: they say which object is damaged, and the whole file's checksum does not.
    for (const pack::Entry& entry : entries)
        opened->read(entry);
    opened->keys();
    opened->verifyLayout();
    return entries.size();
}

int runVerify(const PackCall& call) {
    int status = kYes;
    for (const std::string& path : call.inputs)
        try {
            if (const std::optional<int> verdict = verifySplit(path)) {
                status = std::max(status, *verdict);
                continue;
            }
            const std::size_t entries = verifyPack(path);
            const bool foreign = pack::Pack::open(path)->kind() == pack::Pack::Kind::Foreign;
            printLine(cat(path, ": ok, ", counted(entries, "entry", "entries"),
                          foreign ? " (all decode, but this pack has no checksums)" : ""));
        } catch (const Error& error) {
            printError(error.what());
            status = kNo;
        }
    return status;
}

} // namespace rocm_ck::cli
