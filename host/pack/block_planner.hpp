// Chooses the earlier blocks that each block of a compact pack is coded against. Bases make a pack
// small and its reading slow, so this is where the promises about reading are kept.
#pragma once

#include "pack/compact_format.hpp"

#include <array>
#include <cstdint>
#include <vector>

namespace rocm_ck::host::pack {

/// Hashes of some of a block's short runs, sorted. Similar blocks have many in common.
using Fingerprints = std::vector<std::uint64_t>;
Fingerprints fingerprintsOf(Bytes bytes, Block::Kind kind);

struct PlannedBlock : Block {
    std::uint32_t target = 0;      ///< by its place among the pack's
    std::uint64_t first_piece = 0; ///< the block with which its stream begins
    std::uint64_t stream_size = 0; ///< of all those pieces
};

/// What the planner lets readers keep. The rest of their cache is for models.
inline constexpr std::uint64_t kSharedBytes = 120 << 20;

class BlockPlanner {
public:
    /// With `patience` above 1, the first read of an object may take that many times as long.
    BlockPlanner(std::vector<PlannedBlock>& blocks, unsigned patience);

    /// Sets the bases of a block, and marks those that readers should keep. Blocks come in order.
    void plan(std::uint32_t number, const Fingerprints& prints);

private:
    struct Cost {
        std::uint64_t bytes = 0;
        std::uint64_t nanoseconds = 0;

        Cost operator+(const Cost& other) const {
            return {bytes + other.bytes, nanoseconds + other.nanoseconds};
        }
        bool within(const Cost& limit) const {
            return bytes <= limit.bytes && nanoseconds <= limit.nanoseconds;
        }
    };
    /// What a stream needs decoded besides itself.
    struct Needs {
        std::vector<std::uint32_t> blocks;
        std::vector<std::uint32_t> targets;
        Cost cost = {};
        std::uint64_t repeated_bytes = 0; ///< that are decoded for every read
    };
    /// The blocks that have a fingerprint, each plus 1: the first, and then the latest.
    struct Holders {
        std::uint32_t tag = 0;
        std::array<std::uint32_t, 3> blocks{};
    };
    struct Candidate {
        std::uint32_t block;
        std::vector<std::uint32_t> prints;
    };

    Holders& holdersOf(std::uint64_t print) { return index_[print % index_.size()]; }
    std::vector<Candidate> candidatesFor(std::uint32_t number, const Fingerprints& prints);
    Cost limitFor(Block::Kind kind) const;
    /// `own` is what the block's stream itself is expected to cost.
    bool admit(const PlannedBlock& block, std::uint32_t base, Cost own);
    void record(std::uint32_t number, const Fingerprints& prints);

    std::vector<PlannedBlock>* blocks_;
    unsigned patience_;
    std::vector<Holders> index_;
    std::vector<std::uint64_t> nanoseconds_; ///< to decode each block
    Needs needs_;
    std::uint32_t last_target_ = 0;
    std::uint64_t total_bytes_ = 0;
    std::uint64_t code_bytes_ = 0;
    std::uint64_t planned_bytes_ = 0;
    std::uint64_t shareable_bytes_ = kSharedBytes;
    std::uint64_t shared_bytes_ = 0;
};

} // namespace rocm_ck::host::pack
