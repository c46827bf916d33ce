// Writes each entry to DIR/TARGET/NAME.co. Names come from the pack and are not trusted.
#include "base/hash.hpp"
#include "base/output_file.hpp"
#include "cli/output.hpp"
#include "cli/pack_commands.hpp"
#include "object/debug_pack.hpp"
#include "pack/pack.hpp"

#include <filesystem>

namespace rocm_ck::cli {

using namespace host;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view kExtension = ".co";

/// A harmless file name. Different pieces give different names, so no entry overwrites another.
std::string safeComponent(std::string_view piece, bool is_directory) {
    constexpr std::size_t kLongest = 200;
    std::string safe;
    for (std::size_t i = 0; i < piece.size(); ++i) {
        const auto byte = static_cast<unsigned char>(piece[i]);
        // A directory must not take the name of another entry's file.
        const bool bad_dot =
            byte == '.' && (i == 0 || (is_directory && piece.substr(i) == kExtension));
        if (byte < 0x20 || byte == 0x7f || byte == '%' || byte == '/' || bad_dot)
            safe += "%" + hex(byte).substr(14);
        else
            safe += piece[i];
    }
    if (safe.size() > kLongest)
        return cat(safe.substr(0, kLongest), "%%", hex(hash64(piece)));
    return safe.empty() ? "%" : safe;
}

void makeDirectory(const fs::path& path) {
    if (fs::is_symlink(path))
        throw Error(ROCM_CK_IO_ERROR, path.string(),
                    " is a link, which could lead out of the directory");
    fs::create_directory(path);
}

} // namespace

int runExtract(const PackCall& call) {
    // Damage must not leave half of the entries behind.
    verifyPack(call.input);
    const std::unique_ptr<pack::Pack> opened = pack::Pack::open(call.input);
    const std::vector<pack::Entry> entries = opened->entries();
    std::optional<DebugPack> debug;
    if (!call.pack.debug_pack.empty())
        debug.emplace(call.pack.debug_pack, *opened);
    else if (isDebugPack(*opened))
        throw Error(ROCM_CK_INVALID_ARGUMENT, call.input,
                    " is a debug pack: extract the pack of its code, with --debug-pack");
    // Nor must another build's debug pack.
    for (std::size_t i = 0; debug && i < entries.size(); ++i)
        debug->original(entries[i]);
    fs::create_directories(call.output);
    for (const pack::Entry& entry : entries) {
        fs::path path = fs::path(call.output) / safeComponent(entry.target, true);
        const std::vector<std::string_view> pieces = split(entry.name, '/');
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            makeDirectory(path);
            path /= safeComponent(pieces[i], i + 1 < pieces.size());
        }
        OutputFile file(cat(path.string(), kExtension));
        file.write((debug ? debug->original(entry) : opened->read(entry)).view());
        file.commit(OutputFile::Durability::None);
    }
    printLine(cat(call.output, ": ", counted(entries.size(), "entry", "entries")));
    return kYes;
}

} // namespace rocm_ck::cli
