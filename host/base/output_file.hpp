// A file that appears whole or not at all.
#pragma once

#include "base/bytes.hpp"
#include "base/file.hpp"

#include <cstdint>
#include <string>

namespace rocm_ck::host {

/// Until commit(), whatever is at the path stays untouched, even if the process is killed.
class OutputFile {
public:
    explicit OutputFile(std::string path, unsigned mode = 0666);
    ~OutputFile();
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;

    const std::string& path() const { return path_; }
    std::uint64_t size() const { return flushed_ + pending_.size(); }

    void write(Bytes bytes);
    /// Writes zeros up to `offset`.
    void padTo(std::uint64_t offset);
    void overwrite(std::uint64_t offset, Bytes bytes);
    /// Where what has been written so far can be read, until commit().
    std::string readablePath();
    /// Waiting for the disk makes the file survive a power cut too, but is slow for many files.
    enum class Durability : std::uint8_t { None, OnDisk };
    void commit(Durability durability = Durability::OnDisk);

private:
    void flush();
    void writeAt(std::uint64_t offset, Bytes bytes);

    std::string path_;
    std::string temporary_; ///< empty while the file has no name
    FileDescriptor fd_;
    std::uint64_t flushed_ = 0;
    std::string pending_;
};

void writeFile(const std::string& path, Bytes bytes);

} // namespace rocm_ck::host
