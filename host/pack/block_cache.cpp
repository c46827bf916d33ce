#include "pack/block_cache.hpp"

#include <list>
#include <map>
#include <mutex>

namespace rocm_ck::host::pack {
namespace {

struct CacheState {
    using Key = std::pair<std::uintptr_t, std::uint64_t>;
    struct Kept {
        Key key;
        std::shared_ptr<const void> value;
        std::uint64_t bytes;
    };
    using Index = std::map<Key, std::list<Kept>::iterator>;

    std::mutex mutex;
    std::list<Kept> by_use; ///< the latest first
    Index index;
    std::uint64_t bytes = 0;

    Index::iterator drop(Index::iterator found) {
        bytes -= found->second->bytes;
        by_use.erase(found->second);
        return index.erase(found);
    }

    void shrinkTo(std::uint64_t limit) {
        while (bytes > limit)
            drop(index.find(by_use.back().key));
    }
};

/// Never destroyed, because packs are still read in exit handlers.
CacheState& cacheState() {
    static auto* const state = new CacheState;
    return *state;
}

CacheState::Key cacheKey(const BlockCache* owner, std::uint64_t key) {
    return {reinterpret_cast<std::uintptr_t>(owner), key};
}

} // namespace

BlockCache::~BlockCache() {
    CacheState& state = cacheState();
    const std::scoped_lock lock(state.mutex);
    const CacheState::Key first = cacheKey(this, 0);
    for (auto next = state.index.lower_bound(first);
         next != state.index.end() && next->first.first == first.first;)
        next = state.drop(next);
}

std::shared_ptr<const void> BlockCache::find(std::uint64_t key) const {
    CacheState& state = cacheState();
    const std::scoped_lock lock(state.mutex);
    const auto found = state.index.find(cacheKey(this, key));
    if (found == state.index.end())
        return nullptr;
    state.by_use.splice(state.by_use.begin(), state.by_use, found->second);
    return found->second->value;
}

void BlockCache::keep(std::uint64_t key, std::shared_ptr<const void> value,
                      std::uint64_t bytes) const {
    constexpr std::uint64_t kBookkeeping = 256;
    // Made first, so that running out of memory leaves the list and its index in step.
    std::list<CacheState::Kept> one{{cacheKey(this, key), std::move(value), bytes + kBookkeeping}};
    CacheState& state = cacheState();
    const std::scoped_lock lock(state.mutex);
    if (!state.index.emplace(one.front().key, one.begin()).second)
        return;
    state.bytes += one.front().bytes;
    state.by_use.splice(state.by_use.begin(), one);
    state.shrinkTo(kCacheBytes);
}

void BlockCache::shrinkTo(std::uint64_t bytes) {
    CacheState& state = cacheState();
    const std::scoped_lock lock(state.mutex);
    state.shrinkTo(bytes);
}

std::uint64_t BlockCache::bytesHeld() {
    CacheState& state = cacheState();
    const std::scoped_lock lock(state.mutex);
    return state.bytes;
}

} // namespace rocm_ck::host::pack
