// Reads the streams of a compact pack, decoding whichever other blocks theirs are based on.
#pragma once

#include "pack/block_cache.hpp"
#include "pack/compact_format.hpp"
#include "pack/table.hpp"

#include <span>

namespace rocm_ck::host::pack {

namespace code {
class Model;
}

class BlockReader {
public:
    BlockReader(const File& file, const Root& root)
        : file_(&file), table_(file, root.blocks, blockTableSeed(root.pack_id)) {}

    /// `out` has the stream's size.
    void read(const Stream& stream, std::span<char> out) const;
    /// The stream's share of the stored bytes of its own blocks.
    std::uint64_t storedSize(const Stream& stream) const;

private:
    class Job;

    Block describe(std::uint64_t number) const;
    std::shared_ptr<const code::Model> model(std::uint64_t number) const;
    Buffer readChecked(const Frame& frame) const;
    void decode(const Block& block, std::span<const Bytes> bases, std::span<char> out) const;

    const File* file_;
    TableReader table_;
    BlockCache cache_;
};

} // namespace rocm_ck::host::pack
