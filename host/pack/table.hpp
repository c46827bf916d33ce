// A hash table on disk, from byte strings to any number of byte strings. A look-up takes two reads
// whatever the size, and checks all that it reads, so that damage never looks like absence.
#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"
#include "pack/format.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

using VisitRecord = std::function<void(Bytes key, Bytes value)>;

class TableWriter {
public:
    void add(Bytes key, Bytes value);
    /// Passes the table to `write`, for a file in which it starts at `offset`.
    TablePlace write(std::uint64_t offset, std::uint64_t seed,
                     const std::function<void(Bytes)>& write) const;

private:
    struct Record {
        std::uint64_t key_hash;
        std::size_t begin;
        std::size_t size;
    };
    std::string encoded_;
    std::vector<Record> records_;
};

class TableReader {
public:
    TableReader(const File& file, TablePlace place, std::uint64_t seed)
        : file_(&file), place_(place), seed_(seed) {}

    /// In the order that they were added.
    void forEachWithKey(Bytes key, const VisitRecord& visit) const;
    void forEach(const VisitRecord& visit) const;

private:
    void visitBucket(std::uint64_t bucket, const VisitRecord& visit) const;

    const File* file_;
    TablePlace place_;
    std::uint64_t seed_;
};

} // namespace rocm_ck::host::pack
