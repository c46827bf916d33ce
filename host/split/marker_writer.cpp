#include "split/marker_writer.hpp"

#include "base/target_id.hpp"
#include "object/split_marker.hpp"

#include <msgpack/pack.hpp>

#include <ranges>
#include <set>
#include <sstream>

namespace rocm_ck::host {
namespace {

constexpr std::uint64_t kWidest = 4;
constexpr std::string_view kRoomKey = "rocm_ck_room";
constexpr std::size_t kEmptyRoom = 1 + kRoomKey.size() + 5;

std::set<std::string> processorsOf(const MarkerContents& contents) {
    std::set<std::string> processors;
    for (const std::string& target : std::views::keys(contents.parts))
        if (const std::optional<TargetId> id = TargetId::tryParse(target))
            processors.insert(id->processor);
    return processors;
}

std::string tableOf(const MarkerContents& contents, std::uint64_t width) {
    constexpr std::uint64_t kPage = 4096;
    std::string table;
    for (const auto& objects : contents.units) {
        // A page for the header, and for each object one more for its line there and its alignment.
        std::uint64_t bound = kPage;
        for (const RecordedObject& object : std::views::values(objects))
            bound += alignUp(object.size, kPage) + kPage;
        table += static_cast<char>(std::bit_width(bound - 1));
        for (const std::string& target : std::views::keys(contents.parts)) {
            const auto object = objects.find(target);
            const std::uint32_t fingerprint =
                object == objects.end() ? 0 : fingerprintOf(object->second.hash, width);
            table += bytesOf(fingerprint).substr(0, width);
        }
    }
    return table;
}

class Encoder {
public:
    /// A width of 0 leaves the table out, and none the whole record of the code.
    Encoder(const MarkerContents& contents, std::optional<std::uint64_t> width,
            std::optional<std::size_t> room) {
        out_.pack_map(3U + (contents.install.empty() ? 0 : 1) + (width ? 1 : 0) + (room ? 1 : 0));
        text("kpack_search_paths");
        out_.pack_array(static_cast<std::uint32_t>(contents.search_paths.size()));
        for (const std::string& path : contents.search_paths)
            text(path);
        pair("kernel_name", contents.name);
        pair("rocm_ck_processors", join(processorsOf(contents), ","));
        if (!contents.install.empty())
            pair("rocm_ck_install", contents.install);
        if (width) {
            text("rocm_ck_code");
            out_.pack_map(4);
            pair("targets", join(std::views::keys(contents.parts), ","));
            pair("parts", join(std::views::values(contents.parts), ","));
            text("width");
            out_.pack_uint64(*width);
            binary("units", *width > 0 ? tableOf(contents, *width) : "");
        }
        if (room)
            binary(kRoomKey, std::string(*room, '\0'));
    }

    std::string bytes() const { return bytes_.str(); }

private:
    void text(Bytes value) {
        out_.pack_str(static_cast<std::uint32_t>(value.size()));
        bytes_ << value;
    }

    void pair(Bytes key, Bytes value) {
        text(key);
        text(value);
    }

    /// Always as bin 32, so that its size is known beforehand.
    void binary(Bytes key, Bytes value) {
        text(key);
        bytes_ << '\xc6' << bytesOf(__builtin_bswap32(static_cast<std::uint32_t>(value.size())))
               << value;
    }

    std::ostringstream bytes_;
    msgpack::packer<std::ostream> out_{bytes_};
};

/// A build for few GPUs is the kind that gets merged with others.
std::size_t wantedRoom(const MarkerContents& contents) {
    const std::size_t more_targets = processorsOf(contents).size() <= 4 ? 24 : 4;
    const std::size_t for_names = 40 + contents.search_paths.front().size();
    return more_targets * (for_names + contents.units.size() * kWidest);
}

} // namespace

std::string encodeMarker(const MarkerContents& contents, std::uint64_t capacity) {
    capacity = std::min<std::uint64_t>(capacity, SplitMarker::kMaxSize);
    // The list of targets cannot spell an ID with a comma, which a foreign entry may have.
    const bool listable = std::ranges::none_of(std::views::keys(contents.parts), [](Bytes target) {
        return target.empty() || target.find(',') != Bytes::npos;
    });
    for (const std::uint64_t width : {4, 2, 1, 0}) {
        const std::size_t size = Encoder(contents, width, std::nullopt).bytes().size();
        if (!listable || size > capacity)
            continue;
        std::optional<std::size_t> room;
        if (size + kEmptyRoom <= capacity)
            room = std::min(wantedRoom(contents), capacity - size - kEmptyRoom);
        return Encoder(contents, width, room).bytes();
    }
    return Encoder(contents, std::nullopt, std::nullopt).bytes();
}

} // namespace rocm_ck::host
