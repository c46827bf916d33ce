// Made-up objects that compress like a family of kernels: much in common, and a little of their
// own.
#pragma once

#include "pack/writer.hpp"

#include <map>
#include <random>

namespace rocm_ck::test {

using Contents = std::map<std::pair<std::string, std::string>, std::string>;

inline std::string noise(std::size_t size, unsigned seed) {
    std::mt19937 random(seed);
    std::string bytes(size, '\0');
    for (char& byte : bytes)
        byte = static_cast<char>(random());
    return bytes;
}

/// With `count` of 12 or more, a compact pack of these has a dictionary and a delta.
inline Contents sampleContents(unsigned count, unsigned seed = 0) {
    Contents contents;
    for (unsigned i = 0; i < count; ++i)
        contents[{host::cat("lib/k", i), "gfx90a:xnack+"}] =
            noise(300, seed) + noise(8, seed + i + 1);
    contents[{"own", "gfx90a:xnack+"}] = noise(100, seed + 1000);
    contents[{"own", "gfx90a:xnack-"}] = noise(100, seed + 1000) + "and more";
    contents[{"twin", "gfx942"}] = noise(100, seed + 1000);
    return contents;
}

inline std::vector<host::pack::Item> itemsOf(const Contents& contents) {
    std::vector<host::pack::Item> items;
    for (const auto& [key, bytes] : contents)
        items.push_back(
            {key.first, key.second, "made up", bytes.size(), [name = key.first, copy = bytes] {
                 return host::pack::Object{host::Buffer(copy), {{"key of " + name, name}}};
             }});
    return items;
}

inline void writeSample(const std::string& path, const Contents& contents, bool compact) {
    host::pack::writePacks({{path}}, itemsOf(contents),
                           {.level = std::nullopt, .compact = compact});
}

} // namespace rocm_ck::test
