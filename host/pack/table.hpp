// A hash table on disk, from byte strings to any number of byte strings. A look-up takes two reads
// whatever the size, and checks all that it reads, so that damage never looks like absence.
#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "pack/format.hpp"

#include <cstdint>
#include <functional>

namespace rocm_ck::host::pack {

using VisitRecord = std::function<void(Bytes key, Bytes value)>;

/// Compressed buckets take a look-up some microseconds longer.
enum class Buckets : std::uint8_t { Plain, Compressed };

/// Ties a bucket to its pack, table and position, so that a wrong directory entry is noticed too.
constexpr std::uint64_t bucketSeed(std::uint64_t table_seed, std::uint64_t bucket) {
    return table_seed + 2 * bucket;
}

class TableReader {
public:
    TableReader(const File& file, TablePlace place, std::uint64_t seed,
                Buckets form = Buckets::Plain)
        : file_(&file), place_(place), seed_(seed), form_(form) {}

    /// In the order that they were added.
    void forEachWithKey(Bytes key, const VisitRecord& visit) const;
    void forEach(const VisitRecord& visit) const;

    std::uint64_t buckets() const { return place_.buckets; }
    void visitBucket(std::uint64_t bucket, const VisitRecord& visit) const;

private:
    const File* file_;
    TablePlace place_;
    std::uint64_t seed_;
    Buckets form_;
};

} // namespace rocm_ck::host::pack
