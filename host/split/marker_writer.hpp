// Writes the marker that object/split_marker.hpp reads.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rocm_ck::host {

struct RecordedObject {
    std::uint64_t size = 0;
    std::uint64_t hash = 0;
};

struct MarkerContents {
    std::string name;
    std::vector<std::string> search_paths;
    std::string install;
    std::map<std::string, std::string> parts;                 ///< by target
    std::vector<std::map<std::string, RecordedObject>> units; ///< each by target
};

/// One MessagePack map. To stay within `capacity` it gives up its spare room for `merge`, then the
/// fingerprints' width, then the fingerprints; the name alone still ties the file to its build.
std::string encodeMarker(const MarkerContents& contents, std::uint64_t capacity);

} // namespace rocm_ck::host
