#include "pack/table_writer.hpp"

#include "base/hash.hpp"
#include "pack/compress.hpp"

#include <algorithm>
#include <numeric>

namespace rocm_ck::host::pack {
namespace {

/// Lengths, keys and values compress better apart, and sorted keys share their beginnings.
std::string compressBucket(Bytes records) {
    std::string lengths;
    std::string keys;
    std::string values;
    Bytes previous;
    for (ByteReader in(records); !in.done();) {
        const Bytes key = in.string();
        const Bytes value = in.string();
        const auto shared =
            static_cast<std::size_t>(std::ranges::mismatch(key, previous).in1 - key.begin());
        // Capped, so that hashes which agree by chance do not break the pattern of the lengths.
        const std::size_t kept = shared == key.size() || shared > 4
                                     ? std::min<std::size_t>(shared, kMaxNameLength)
                                     : std::min<std::size_t>(shared, 1);
        putVarint(lengths, kept);
        putVarint(lengths, key.size() - kept);
        putVarint(lengths, value.size());
        keys += key.substr(kept);
        values += value;
        previous = key;
    }
    std::string columns;
    putString(columns, lengths);
    putString(columns, keys);
    return compressBare(columns + values, 12);
}

} // namespace

void TableWriter::add(Bytes key, Bytes value) {
    const std::size_t begin = encoded_.size();
    putString(encoded_, key);
    putString(encoded_, value);
    records_.push_back({hash64(key), begin, encoded_.size() - begin});
}

std::uint64_t TableWriter::buckets() const {
    constexpr std::uint64_t kRecordsPerBucket = 4;
    return (bucket_bytes_ != 0 ? encoded_.size() / bucket_bytes_
                               : records_.size() / kRecordsPerBucket) +
           1;
}

Bytes TableWriter::encoded(std::size_t record) const {
    return Bytes(encoded_).substr(records_[record].begin, records_[record].size);
}

std::vector<std::size_t> TableWriter::order() const {
    std::vector<std::size_t> order(records_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&, count = buckets()](std::size_t record) {
        return std::pair(records_[record].key_hash % count,
                         bucket_bytes_ != 0 ? ByteReader(encoded(record)).string() : Bytes{});
    });
    return order;
}

std::vector<std::uint64_t> TableWriter::recordNumbers() const {
    std::vector<std::uint64_t> next(buckets());
    std::iota(next.begin(), next.end(), 0);
    std::vector<std::uint64_t> numbers(records_.size());
    for (const std::size_t record : order()) {
        std::uint64_t& number = next[records_[record].key_hash % next.size()];
        numbers[record] = number;
        number += next.size();
    }
    return numbers;
}

TablePlace TableWriter::write(std::uint64_t offset, std::uint64_t seed,
                              const std::function<void(Bytes)>& write) const {
    const std::uint64_t count = buckets();
    const std::vector<std::size_t> sorted = order();
    std::string directory(bytesOf(offset));
    auto next = sorted.begin();
    for (std::uint64_t bucket = 0; bucket < count; ++bucket) {
        std::string block;
        for (; next != sorted.end() && records_[*next].key_hash % count == bucket; ++next)
            block += encoded(*next);
        if (bucket_bytes_ != 0 && !block.empty()) {
            withinLimit(block.size(), kMaxBucketSize / 2, "bytes of index under one key");
            block = compressBucket(block);
        }
        seal(block, bucketSeed(seed, bucket));
        offset += withinLimit(block.size(), kMaxBucketSize, "bytes of index under one key");
        write(block);
        directory += bytesOf(offset);
    }
    write(directory);
    return {offset, count};
}

} // namespace rocm_ck::host::pack
