#include "pack/block_planner.hpp"

#include <algorithm>
#include <map>

namespace rocm_ck::host::pack {
namespace {

/// One fingerprint is taken for about this many bytes.
constexpr std::uint64_t kBytesPerPrint = 128;

// For the first read of an object, beyond decoding the object itself.
constexpr std::uint64_t kNeededBytes = 22 << 20;
constexpr std::uint64_t kNeededNanoseconds = 15'000'000;
constexpr std::size_t kNeededTargets = 4;

/// As measured on a server core at 2.8 GHz. Copying is bound by the page faults of fresh memory.
std::uint64_t decodingNanoseconds(const Block& block, std::uint64_t new_bytes) {
    constexpr std::uint64_t kPerBlock = 20'000;
    return kPerBlock + block.frame.size * 2 / 3 +
           new_bytes * (block.kind == Block::Kind::Code ? 10 : 2);
}

/// The encoder has to search all of a block's bases, and zstd's decoder to copy them side by side.
std::uint64_t roomForBases(const Block& block) {
    constexpr std::uint64_t kOneGroup = 320 << 10;
    const std::uint64_t size = block.frame.size;
    const std::uint64_t least = std::clamp<std::uint64_t>(16 * size, kOneGroup, 1 << 20);
    if (block.kind == Block::Kind::Code)
        return std::clamp<std::uint64_t>(12 * size, least, 6 << 20);
    return std::clamp<std::uint64_t>(4 * size, least, 4 << 20);
}

/// Each unit is shifted `Shift` bits further for every later one, until it leaves the hash.
template <class Unit, unsigned Shift>
void sampleRuns(Bytes bytes, Unit mask, std::uint64_t period, Fingerprints& prints) {
    std::uint64_t hash = 0;
    for (std::size_t at = 0; at + sizeof(Unit) <= bytes.size(); at += sizeof(Unit)) {
        Unit unit = 0;
        std::memcpy(&unit, bytes.data() + at, sizeof unit);
        const std::uint64_t mixed = (std::uint64_t{1} + (unit & mask)) * 0x9e3779b97f4a7c15;
        hash = (hash << Shift) + (mixed ^ mixed >> 32);
        const std::uint64_t print = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9;
        if (print < ~std::uint64_t{0} / period * sizeof(Unit) &&
            (prints.empty() || prints.back() != (print ^ print >> 32)))
            prints.push_back(print ^ print >> 32);
    }
}

bool among(const std::vector<std::uint32_t>& values, std::uint64_t value) {
    return std::ranges::find(values, value) != values.end();
}

} // namespace

Fingerprints fingerprintsOf(Bytes bytes, Block::Kind kind) {
    Fingerprints prints;
    if (kind == Block::Kind::Code) {
        // Runs of 8 words, and of 16 opcodes whatever their registers.
        sampleRuns<std::uint32_t, 8>(bytes, 0xffffffff, 2 * kBytesPerPrint, prints);
        sampleRuns<std::uint32_t, 4>(bytes, 0xfe000000, 2 * kBytesPerPrint, prints);
    } else {
        sampleRuns<std::uint8_t, 2>(bytes, 0xff, kBytesPerPrint, prints);
    }
    std::ranges::sort(prints);
    prints.erase(std::unique(prints.begin(), prints.end()), prints.end());
    return prints;
}

BlockPlanner::BlockPlanner(std::vector<PlannedBlock>& blocks, unsigned patience)
    : blocks_(&blocks), patience_(patience) {
    constexpr std::uint64_t kLargestIndex = (1 << 20) + 7;
    for (const PlannedBlock& block : blocks) {
        last_target_ = std::max(last_target_, block.target);
        total_bytes_ += block.frame.size;
        code_bytes_ += block.kind == Block::Kind::Code ? block.frame.size : 0;
        shareable_bytes_ -= block.shared ? std::min(shareable_bytes_, block.frame.size) : 0;
    }
    index_.resize(std::min(2 * total_bytes_ / kBytesPerPrint | 1, kLargestIndex));
}

void BlockPlanner::plan(std::uint32_t number, const Fingerprints& prints) {
    PlannedBlock& block = (*blocks_)[number];
    planned_bytes_ += block.frame.size;
    if (block.first_piece == number)
        needs_ = {{}, {block.target}};
    std::uint64_t room = roomForBases(block);
    std::vector<Candidate> candidates = candidatesFor(number, prints);
    std::vector<bool> covered(prints.size());
    std::uint64_t new_prints = prints.size();
    while (!candidates.empty() && block.bases.size() < kMaxBases) {
        std::ranges::iter_swap(
            std::ranges::max_element(candidates, {},
                                     [](const Candidate& of) { return of.prints.size(); }),
            candidates.end() - 1);
        const Candidate best = std::move(candidates.back());
        candidates.pop_back();
        if (best.prints.size() < prints.size() / 200 + 1)
            break;
        const std::uint64_t size = (*blocks_)[best.block].frame.size;
        const std::uint64_t time =
            decodingNanoseconds(block, (new_prints - best.prints.size()) * kBytesPerPrint);
        if (size > room || !admit(block, best.block,
                                  {block.stream_size, time * block.stream_size / block.frame.size}))
            continue;
        room -= size;
        // The best base lies nearest, where it is found first and costs least to refer to.
        block.bases.insert(block.bases.begin(), best.block);
        new_prints -= best.prints.size();
        for (const std::uint32_t print : best.prints)
            covered[print] = true;
        for (Candidate& other : candidates)
            std::erase_if(other.prints, [&](std::uint32_t print) { return covered[print]; });
    }
    nanoseconds_.push_back(decodingNanoseconds(block, new_prints * kBytesPerPrint));
    record(number, prints);
}

std::vector<BlockPlanner::Candidate> BlockPlanner::candidatesFor(std::uint32_t number,
                                                                 const Fingerprints& prints) {
    constexpr std::size_t kMostCandidates = 64;
    const PlannedBlock& block = (*blocks_)[number];
    std::map<std::uint32_t, std::vector<std::uint32_t>> held;
    for (std::uint32_t i = 0; i < prints.size(); ++i)
        if (const Holders& holders = holdersOf(prints[i]); holders.tag == prints[i] >> 32)
            for (const std::uint32_t holder : holders.blocks)
                if (holder != 0)
                    held[holder - 1].push_back(i);
    std::vector<Candidate> candidates;
    for (auto& [other, its_prints] : held)
        if ((*blocks_)[other].kind == block.kind)
            candidates.push_back({other, std::move(its_prints)});
    std::ranges::stable_sort(candidates, std::greater{},
                             [](const Candidate& of) { return of.prints.size(); });
    // The first target of a family has to leave room for the others, so it leans on one of them
    // only where that is by far the best base.
    const auto is_later = [&](const Candidate& of) {
        return (*blocks_)[of.block].target > block.target;
    };
    const auto usual = std::ranges::find_if_not(candidates, is_later);
    const std::size_t to_beat =
        std::max(prints.size() / 2, usual != candidates.end() ? 2 * usual->prints.size() : 0);
    std::erase_if(candidates,
                  [&](const Candidate& of) { return is_later(of) && of.prints.size() <= to_beat; });
    candidates.resize(std::min(candidates.size(), kMostCandidates));
    return candidates;
}

/// An object has a stream of each kind, and they divide the limits by their share of the pack.
BlockPlanner::Cost BlockPlanner::limitFor(Block::Kind kind) const {
    const auto part = [&](std::uint64_t whole, std::uint64_t code_weight) {
        const std::uint64_t code = code_weight * code_bytes_;
        const std::uint64_t percent =
            code == 0 ? 0
                      : std::clamp<std::uint64_t>(100 * code / (code + total_bytes_ - code_bytes_),
                                                  25, 80);
        return patience_ * whole * (kind == Block::Kind::Code ? percent : 100 - percent) / 100;
    };
    return {std::min(part(kNeededBytes, 1), kMaxNeededBytes), part(kNeededNanoseconds, 2)};
}

bool BlockPlanner::admit(const PlannedBlock& block, std::uint32_t base, Cost own) {
    if (base >= block.first_piece || among(needs_.blocks, base))
        return true;
    const Cost limit = limitFor(block.kind);
    Needs needs = needs_;
    std::uint64_t unshared_bytes = 0;
    needs.blocks.push_back(base);
    for (std::size_t i = needs_.blocks.size(); i < needs.blocks.size(); ++i) {
        const PlannedBlock& other = (*blocks_)[needs.blocks[i]];
        needs.cost = needs.cost + Cost{other.frame.size, nanoseconds_[needs.blocks[i]]};
        unshared_bytes += other.shared ? 0 : other.frame.size;
        if (!among(needs.targets, other.target))
            needs.targets.push_back(other.target);
        if (!needs.cost.within(limit) || needs.blocks.size() > kMaxNeededBlocks ||
            needs.targets.size() > kNeededTargets)
            return false;
        for (const std::uint64_t further : other.bases)
            if (!among(needs.blocks, further))
                needs.blocks.push_back(static_cast<std::uint32_t>(further));
    }
    // The stream's twin for a later target will need all of this, and the stream as well.
    const bool may_have_twin = block.target < last_target_ && needs.targets.size() == 1;
    if (may_have_twin && own.within(limit) && !(needs.cost + own).within(limit))
        return false;
    // All that is shared fits the reader's cache, so it is decoded once, in whatever order entries
    // are read. The room is handed out as the pack goes on, or its beginning would get it all.
    const std::uint64_t allowance =
        shareable_bytes_ * (128 + 896 * planned_bytes_ / total_bytes_) / 1024;
    if (shared_bytes_ + unshared_bytes <= allowance) {
        shared_bytes_ += unshared_bytes;
        for (std::size_t i = needs_.blocks.size(); i < needs.blocks.size(); ++i)
            (*blocks_)[needs.blocks[i]].shared = true;
    } else {
        needs.repeated_bytes += unshared_bytes;
        if (needs.repeated_bytes > patience_ * block.stream_size * 5 / 4)
            return false;
    }
    needs_ = std::move(needs);
    return true;
}

void BlockPlanner::record(std::uint32_t number, const Fingerprints& prints) {
    for (const std::uint64_t print : prints) {
        Holders& holders = holdersOf(print);
        if (holders.tag != print >> 32 || holders.blocks[0] == 0)
            holders = {static_cast<std::uint32_t>(print >> 32), {number + 1}};
        else
            holders.blocks = {holders.blocks[0], number + 1, holders.blocks[1]};
    }
}

} // namespace rocm_ck::host::pack
