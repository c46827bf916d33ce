// Maps a `cpu` code object into this process. dlopen would need a file, and so either a writable
// directory or /proc, and a container or a chroot may have neither.
#pragma once

#include "base/bytes.hpp"

#include <cstddef>
#include <map>
#include <string>

namespace rocm_ck::host {

/// Anonymous pages, readable and writable to begin with.
class Mapping {
public:
    explicit Mapping(std::size_t size);
    ~Mapping();
    Mapping(const Mapping&) = delete;
    Mapping& operator=(const Mapping&) = delete;

    static std::size_t pageSize();
    char* data() const { return data_; }
    std::size_t size() const { return size_; }
    /// Applies to every page that the range touches.
    void protect(std::size_t offset, std::size_t size, int protection) const;

private:
    char* data_;
    std::size_t size_;
};

class CpuModule {
public:
    explicit CpuModule(Bytes image);

    /// Null if it exports no such symbol.
    void* find(const std::string& symbol) const;

private:
    Mapping memory_;
    std::map<std::string, std::size_t> exports_;
};

} // namespace rocm_ck::host
