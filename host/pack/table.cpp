#include "pack/table.hpp"

#include "base/hash.hpp"

#include <algorithm>
#include <array>

namespace rocm_ck::host::pack {
namespace {

constexpr std::uint64_t kRecordsPerBucket = 4;

/// Ties a bucket to its pack, table and position, so that a wrong directory entry is noticed too.
std::uint64_t bucketSeed(std::uint64_t table_seed, std::uint64_t bucket) {
    return table_seed + 2 * bucket;
}

} // namespace

void TableWriter::add(Bytes key, Bytes value) {
    const std::size_t begin = encoded_.size();
    putString(encoded_, key);
    putString(encoded_, value);
    records_.push_back({hash64(key), begin, encoded_.size() - begin});
}

TablePlace TableWriter::write(std::uint64_t offset, std::uint64_t seed,
                              const std::function<void(Bytes)>& write) const {
    const std::uint64_t buckets = records_.size() / kRecordsPerBucket + 1;
    std::vector<Record> sorted = records_;
    std::ranges::stable_sort(sorted, {}, [&](const Record& r) { return r.key_hash % buckets; });

    std::string directory(bytesOf(offset));
    auto next = sorted.begin();
    for (std::uint64_t bucket = 0; bucket < buckets; ++bucket) {
        std::string block;
        for (; next != sorted.end() && next->key_hash % buckets == bucket; ++next)
            block.append(encoded_, next->begin, next->size);
        seal(block, bucketSeed(seed, bucket));
        offset += withinLimit(block.size(), kMaxBucketSize, "bytes of index under one key");
        write(block);
        directory += bytesOf(offset);
    }
    write(directory);
    return {offset, buckets};
}

void TableReader::visitBucket(std::uint64_t bucket, const VisitRecord& visit) const {
    const auto [begin, end] = file_->readValue<std::array<std::uint64_t, 2>>(
        place_.directory_offset + bucket * sizeof(std::uint64_t));
    const Buffer block =
        file_->read(begin, withinLimit(end - begin, kMaxBucketSize, "bytes in an index bucket"));
    for (ByteReader in(unseal(block.view(), bucketSeed(seed_, bucket), "the index")); !in.done();) {
        const Bytes key = in.string();
        visit(key, in.string());
    }
}

void TableReader::forEachWithKey(Bytes key, const VisitRecord& visit) const {
    visitBucket(hash64(key) % place_.buckets, [&](Bytes other, Bytes value) {
        if (other == key)
            visit(key, value);
    });
}

void TableReader::forEach(const VisitRecord& visit) const {
    for (std::uint64_t bucket = 0; bucket < place_.buckets; ++bucket)
        visitBucket(bucket, visit);
}

} // namespace rocm_ck::host::pack
