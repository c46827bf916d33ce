// The records of a compact pack's index, as docs/compact-format.md specifies them.
#pragma once

#include "pack/format.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

inline constexpr std::uint64_t kMaxBlocks = 1 << 26;
inline constexpr std::uint64_t kMaxBlockSize = 4 << 20;
/// Of each block but the last, in a stream that has several.
inline constexpr std::uint64_t kMinPieceSize = 256 << 10;
inline constexpr std::uint64_t kMaxBases = 32;
inline constexpr std::uint64_t kMaxBaseBytes = 16 << 20;
/// What a stream may need decoded besides its own blocks.
inline constexpr std::uint64_t kMaxNeededBytes = 64 << 20;
inline constexpr std::uint64_t kMaxNeededBlocks = 4096;

struct Block {
    enum class Kind : std::uint8_t {
        Data, ///< a zstd frame, with its bases as the prefix
        Code,
    };

    Kind kind = Kind::Data;
    bool shared = false; ///< other streams need it too, so it is worth keeping
    Frame frame;
    std::uint64_t model = 0;          ///< the block with the model for Code
    std::vector<std::uint64_t> bases; ///< earlier blocks that it repeats parts of
};

std::string blockKey(std::uint64_t number);
std::string encodeBlock(std::uint64_t number, const Block& block);
Block decodeBlock(std::uint64_t number, Bytes record);

void putStreams(std::string& out, const Streams& streams);
Streams takeStreams(ByteReader& in, std::uint64_t object_size);

constexpr std::uint64_t blockTableSeed(std::uint64_t pack_id) { return ~pack_id; }

} // namespace rocm_ck::host::pack
