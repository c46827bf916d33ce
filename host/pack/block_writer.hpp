// Cuts and groups the streams of a compact pack into blocks, and encodes those.
#pragma once

#include "pack/block_planner.hpp"
#include "pack/pack_builder.hpp"
#include "pack/spill.hpp"

#include <map>
#include <vector>

namespace rocm_ck::host::pack {

namespace code {
class Prices;
class Symbol;
} // namespace code

class BlockWriter {
public:
    /// A stream that is ready to be added. Making one is the slow part, and needs no BlockWriter.
    struct Cut {
        Cut(Bytes bytes, Block::Kind of_kind);

        Block::Kind kind;
        ContentHash hash;
        std::uint64_t size;
        std::vector<Spill::Piece> pieces;
    };

    BlockWriter(const Output& output, const WriteOptions& options);

    /// Returns a number for streamOf(). Equal streams get the same. `target` must outlive this.
    std::size_t add(const Cut& stream, const std::string& target);

    /// `targets` is sorted. `progress` is told the bytes done, and their total.
    void write(PackFile& file, const std::vector<std::string>& targets,
               const std::function<void(std::uint64_t, std::uint64_t)>& progress);

    // Once they are written:
    const Stream& streamOf(std::size_t number) const { return streams_[number].place; }
    const std::vector<PlannedBlock>& blocks() const { return blocks_; }

private:
    struct Waiting {
        Block::Kind kind;
        const std::string* target;
        std::vector<Frame> pieces;
        Stream place;
    };

    void formBlocks(const std::vector<std::string>& targets);
    void addBlock(const Waiting& first, std::uint32_t target, std::vector<Frame> pieces);
    void chooseBases();
    int dataLevel() const;
    std::string encodeData(std::size_t number) const;
    std::vector<code::Symbol> parseCode(std::size_t number, const code::Prices& prices) const;
    code::Prices learnPrices(const std::vector<std::size_t>& numbers) const;
    void writeTarget(PackFile& file, std::uint32_t target,
                     const std::function<void(std::uint64_t)>& done);

    std::string path_;
    std::optional<int> level_;
    unsigned threads_;
    bool debug_;
    std::unique_ptr<Spill> spill_;
    std::map<std::pair<Block::Kind, ContentHash>, std::size_t> numbers_;
    std::vector<Waiting> streams_;
    std::vector<PlannedBlock> blocks_;
    std::vector<std::vector<Frame>> contents_; ///< of each block, in the spill
    std::uint64_t stream_bytes_ = 0;
    std::uint64_t searched_data_bytes_ = 0; ///< of data blocks, and of their bases
};

} // namespace rocm_ck::host::pack
