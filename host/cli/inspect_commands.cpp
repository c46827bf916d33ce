// `ls` and `verify`.
#include "cli/output.hpp"
#include "cli/pack_commands.hpp"
#include "object/elf.hpp"
#include "object/pack_inputs.hpp"
#include "object/ptx.hpp"
#include "pack/pack.hpp"

#include <nlohmann/json.hpp>

namespace rocm_ck::cli {

using namespace host;
using Json = nlohmann::ordered_json;

namespace {

const char* formatName(pack::Pack::Kind kind) {
    if (kind == pack::Pack::Kind::Foreign)
        return "kpack-v1";
    return kind == pack::Pack::Kind::Compact ? "compact" : "kpack-v1-indexed";
}

Json describePack(const std::string& path) {
    const std::unique_ptr<pack::Pack> opened = pack::Pack::open(path);
    Json entries = Json::array();
    for (const pack::Entry& entry : opened->entries()) {
        entries.push_back({{"name", entry.name}, {"target", entry.target}, {"size", entry.size}});
        if (opened->kind() != pack::Pack::Kind::Foreign)
            entries.back()["stored_size"] = entry.location.frame.stored_size;
    }
    return {{"format", formatName(opened->kind())}, {"entries", std::move(entries)}};
}

/// Under the names that `pack` would give them.
Json describeInput(const std::string& path) {
    Json entries = Json::array();
    for (const pack::Item& item : ItemMaker({}).fromFile(listInputFiles({path}).front()))
        entries.push_back({{"name", item.name}, {"target", item.target}, {"size", item.size}});
    return {{"format", "unpacked"}, {"entries", std::move(entries)}};
}

} // namespace

int runList(const PackCall& call) {
    const bool unpacked = isPackInput(File(call.input));
    const Json listing = unpacked ? describeInput(call.input) : describePack(call.input);
    if (call.json) {
        printJson(listing);
        return kYes;
    }
    std::vector<std::vector<std::string>> rows{{"TARGET", "SIZE", "NAME"}};
    for (const Json& entry : listing["entries"])
        rows.push_back({entry["target"].get<std::string>(), cat(entry["size"].get<std::uint64_t>()),
                        entry["name"].get<std::string>()});
    printTable(rows);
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
