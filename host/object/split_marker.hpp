// The marker that a split binary carries in place of its device code.
#pragma once

#include "base/msgpack_reader.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host {

inline constexpr std::string_view kTargetPlaceholder = "@GFXARCH@";

struct SplitMarker {
    /// A marker has no length. Only the bytes that belong to it are touched.
    static constexpr std::size_t kMaxSize = 64 << 10;

    Bytes name;
    std::vector<Bytes> search_paths;

    static SplitMarker parse(Bytes bytes) {
        SplitMarker marker;
        bool named = false;
        MsgpackReader in(bytes);
        in.forEachPair([&](Bytes key) {
            named = named || key == "kernel_name";
            if (key == "kernel_name")
                marker.name = in.string();
            else if (key != "kpack_search_paths")
                in.skip();
            else
                in.forEachElement([&] {
                    if (in.peek() == MsgpackReader::Type::String)
                        marker.search_paths.push_back(in.string());
                    else
                        in.skip();
                });
        });
        if (!named || marker.search_paths.empty())
            throw Malformed("its marker lacks a name or a search path");
        return marker;
    }

    std::string entryName(std::uint64_t index) const { return cat(name, "#", index); }
};

} // namespace rocm_ck::host
