// Lays out one pack on disk as frames arrive. Only the index is held in memory.
#pragma once

#include "base/hash.hpp"
#include "base/output_file.hpp"
#include "pack/format.hpp"
#include "pack/table.hpp"

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace rocm_ck::host::pack {

struct PackSummary {
    std::string path;
    std::uint64_t entries = 0;
    std::uint64_t object_bytes = 0;
    std::uint64_t file_bytes = 0;
    bool beyond_amd_limits = false; ///< a default pack that AMD's C++ reader will refuse
};

class PackFile {
public:
    enum class Scheme : std::uint8_t { Zstd, Stored, Compact };

    PackFile(const std::string& path, Scheme scheme);

    Frame addFrame(Bytes stored, std::uint64_t size);
    void setDictionary(const Frame& frame) { root_.dictionary = frame; }
    /// Entries must arrive by name, then target.
    void addEntry(Bytes name, Bytes target, const Location& location);
    void addKey(Bytes key, Bytes name, Bytes target, Bytes value);

    /// Writes the index and the TOC. The file appears only on commit().
    PackSummary finish();
    void commit() { file_.commit(); }

private:
    struct TocEntry {
        std::string name;
        const std::string* target;
        std::uint64_t frame_offset;
        std::uint64_t size;
    };

    void append(Bytes bytes);
    void writeToc(std::uint64_t payload_size);

    OutputFile file_;
    bool compact_;
    bool stored_;
    StreamHash body_;
    StreamHash identity_;
    Root root_;
    std::set<std::string, std::less<>> targets_;
    std::vector<std::uint64_t> frame_offsets_;
    std::vector<std::uint64_t> stored_sizes_; ///< of uncompressed frames only
    std::vector<TocEntry> toc_;
    TableWriter entries_;
    TableWriter keys_;
    std::uint64_t object_bytes_ = 0;
};

} // namespace rocm_ck::host::pack
