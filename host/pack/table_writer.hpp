// Lays out the hash tables of a pack's index.
#pragma once

#include "pack/table.hpp"

#include <string>
#include <vector>

namespace rocm_ck::host::pack {

class TableWriter {
public:
    /// Plain buckets hold a few records each.
    TableWriter() = default;
    /// Compressed buckets hold about this many bytes of records.
    explicit TableWriter(std::uint64_t bucket_bytes) : bucket_bytes_(bucket_bytes) {}

    void add(Bytes key, Bytes value);
    /// Passes the table to `write`, for a file in which it starts at `offset`.
    TablePlace write(std::uint64_t offset, std::uint64_t seed,
                     const std::function<void(Bytes)>& write) const;
    /// For each record as it was added: its place in its bucket times the number of buckets, plus
    /// its bucket.
    std::vector<std::uint64_t> recordNumbers() const;

private:
    struct Record {
        std::uint64_t key_hash;
        std::size_t begin;
        std::size_t size;
    };

    std::uint64_t buckets() const;
    Bytes encoded(std::size_t record) const;
    /// The records, in the order in which they are stored.
    std::vector<std::size_t> order() const;

    std::uint64_t bucket_bytes_ = 0;
    std::string encoded_;
    std::vector<Record> records_;
};

} // namespace rocm_ck::host::pack
