// Keeps the decoded blocks that several objects need, for all the packs of a process together.
#pragma once

#include <cstdint>
#include <memory>

namespace rocm_ck::host::pack {

/// Beyond this, the blocks that were used longest ago are dropped.
inline constexpr std::uint64_t kCacheBytes = 128 << 20;

/// One open pack's share of the cache, which ends with it. Thread-safe.
class BlockCache {
public:
    BlockCache() = default;
    ~BlockCache();
    BlockCache(const BlockCache&) = delete;
    BlockCache& operator=(const BlockCache&) = delete;

    /// Null if it is not there.
    std::shared_ptr<const void> find(std::uint64_t key) const;
    void keep(std::uint64_t key, std::shared_ptr<const void> value, std::uint64_t bytes) const;

    /// By all packs.
    static std::uint64_t bytesHeld();
    static void shrinkTo(std::uint64_t bytes);
};

} // namespace rocm_ck::host::pack
