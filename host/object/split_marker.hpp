// The marker that a split binary carries in place of its device code. docs/splitting.md has its
// keys.
#pragma once

#include "base/hash.hpp"
#include "base/msgpack_reader.hpp"

#include <algorithm>
#include <string>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kTargetPlaceholder = "@GFXARCH@";
inline constexpr std::string_view kPackExtension = ".kpack";
inline constexpr std::size_t kBuildDigits = 16;

/// Entries are named BUILD/PATH#UNIT, where BUILD is a hash of all the binary's device code. So any
/// loader that asks by name misses in another build's pack. Older files have no BUILD.
inline std::string_view withoutBuild(std::string_view name) {
    const bool has_build =
        name.find_first_not_of("0123456789abcdef") == kBuildDigits && name[kBuildDigits] == '/';
    return name.substr(has_build ? kBuildDigits + 1 : 0);
}

/// What a marker keeps of an object's hash64: `width` bytes that are not all zero.
inline std::uint32_t fingerprintOf(std::uint64_t hash, std::uint64_t width) {
    return std::max(1U, static_cast<std::uint32_t>(hash >> (64 - 8 * width)));
}

/// Its views point into the parsed bytes.
struct SplitMarker {
    /// A marker has no length. Only the bytes that belong to it are touched.
    static constexpr std::size_t kMaxSize = 64 << 10;

    Bytes name;
    std::vector<Bytes> search_paths;
    // The rest is ours, and empty in a file that another tool split.
    std::vector<Bytes> processors;
    std::vector<Bytes> targets;
    std::vector<Bytes> parts; ///< by target: how the name of its pack ends
    Bytes install;            ///< the command that installs the placeholder's GPU
    std::uint64_t width = 0;  ///< of a fingerprint
    /// A row for each unit: one byte with log2 of a size that its bundle cannot exceed, then a
    /// fingerprint for each target, or zeros. Left out where there is no room for it.
    Bytes table;

    static SplitMarker parse(Bytes bytes) {
        SplitMarker marker;
        bool named = false;
        MsgpackReader in(bytes);
        in.forEachPair([&](Bytes key) {
            named = named || key == "kernel_name";
            marker.readValue(key, in);
        });
        if (!named || marker.search_paths.empty())
            throw Malformed("its marker lacks a name or a search path");
        if (marker.parts.size() != marker.targets.size() || marker.width > 4 ||
            (!marker.table.empty() &&
             (marker.width == 0 || marker.table.size() % marker.rowSize() != 0)))
            throw Malformed("its marker's record of its code is damaged");
        return marker;
    }

    std::string entryName(std::uint64_t index) const { return cat(name, "#", index); }
    std::size_t recordedUnits() const { return table.size() / rowSize(); }

    std::uint64_t sizeBound(std::uint64_t unit) const {
        return std::uint64_t{1} << (load<std::uint8_t>(table, unit * rowSize()) % 48);
    }

    /// Without a table, all the binary's targets.
    std::vector<std::string> targetsOf(std::uint64_t unit) const {
        std::vector<std::string> found;
        for (std::size_t i = 0; i < targets.size(); ++i)
            if (table.empty() || fingerprint(unit, i) != 0)
                found.emplace_back(targets[i]);
        return found;
    }

    /// The target for which `code`, found under `filed_as`, is this unit's own. Empty if it is not.
    /// The two differ where code is filed under a second target, for AMD's loader.
    Bytes ownerOf(std::uint64_t unit, Bytes filed_as, Bytes code) const {
        if (table.empty())
            return filed_as;
        const std::uint32_t found = fingerprintOf(hash64(code), width);
        const std::size_t column = columnOf(filed_as);
        if (column < targets.size() && fingerprint(unit, column) != 0)
            return fingerprint(unit, column) == found ? filed_as : Bytes();
        for (std::size_t i = 0; i < targets.size(); ++i)
            if (fingerprint(unit, i) == found)
                return targets[i];
        return {};
    }

    /// Empty if the marker does not say how its parts are installed.
    std::string installCommand(std::string processor) const {
        std::ranges::replace(processor, '_', '-');
        const std::size_t at = install.find(kTargetPlaceholder);
        return at == Bytes::npos ? ""
                                 : cat(install.substr(0, at), processor,
                                       install.substr(at + kTargetPlaceholder.size()));
    }

    std::size_t columnOf(Bytes target) const {
        return static_cast<std::size_t>(std::ranges::find(targets, target) - targets.begin());
    }

private:
    std::size_t rowSize() const { return 1 + targets.size() * width; }

    std::uint32_t fingerprint(std::uint64_t unit, std::size_t column) const {
        std::uint32_t value = 0;
        if (unit < recordedUnits())
            std::memcpy(&value, table.data() + unit * rowSize() + 1 + column * width, width);
        return value;
    }

    static std::vector<Bytes> listIn(Bytes text) {
        return text.empty() ? std::vector<Bytes>() : split(text, ',');
    }

    void readValue(Bytes key, MsgpackReader& in) {
        if (key == "kernel_name") {
            name = in.string();
        } else if (key == "kpack_search_paths") {
            in.forEachElement([&] {
                if (in.peek() == MsgpackReader::Type::String)
                    search_paths.push_back(in.string());
                else
                    in.skip();
            });
        } else if (key == "rocm_ck_processors") {
            processors = listIn(in.string());
        } else if (key == "rocm_ck_install") {
            install = in.string();
        } else if (key == "rocm_ck_code") {
            in.forEachPair([&](Bytes inner) { readCode(inner, in); });
        } else {
            in.skip();
        }
    }

    void readCode(Bytes key, MsgpackReader& in) {
        constexpr std::size_t kBin32Header = 5;
        const Bytes value = in.rest();
        if (key == "targets")
            targets = listIn(in.string());
        else if (key == "parts")
            parts = listIn(in.string());
        else if (key == "width")
            width = in.number();
        else
            in.skip();
        if (key == "units" && value.starts_with('\xc6'))
            table = value.substr(kBin32Header, value.size() - in.rest().size() - kBin32Header);
    }
};

} // namespace rocm_ck::host
