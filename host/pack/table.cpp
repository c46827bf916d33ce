#include "pack/table.hpp"

#include "base/hash.hpp"
#include "pack/decompress.hpp"

#include <array>
#include <string>

namespace rocm_ck::host::pack {
namespace {

void visitCompressed(Bytes frame, const VisitRecord& visit) {
    const Buffer columns = decompress(
        frame, withinLimit(declaredSize(frame), kMaxBucketSize, "bytes in an index bucket"));
    ByteReader values(columns.view());
    ByteReader lengths(values.string());
    ByteReader keys(values.string());
    for (std::string key; !lengths.done();) {
        key.resize(withinLimit(lengths.varint(),
                               std::min<std::uint64_t>(key.size(), kMaxNameLength),
                               "bytes of the last key"));
        key += keys.take(lengths.varint());
        visit(key, values.take(lengths.varint()));
    }
}

} // namespace

void TableReader::visitBucket(std::uint64_t bucket, const VisitRecord& visit) const {
    const auto [begin, end] = file_->readValue<std::array<std::uint64_t, 2>>(
        place_.directory_offset + bucket * sizeof(std::uint64_t));
    const Buffer block =
        file_->read(begin, withinLimit(end - begin, kMaxBucketSize, "bytes in an index bucket"));
    const Bytes records = unseal(block.view(), bucketSeed(seed_, bucket), "the index");
    if (form_ == Buckets::Compressed && !records.empty())
        return visitCompressed(records, visit);
    for (ByteReader in(records); !in.done();) {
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
