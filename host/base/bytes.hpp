// Views, owners, and bounds-checked readers and writers of raw bytes.
#pragma once

#include "base/error.hpp"

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace rocm_ck::host {

static_assert(std::endian::native == std::endian::little, "formats are read with memcpy");

using Bytes = std::string_view;

/// Uninitialised memory from malloc, so that a C caller can take it over.
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(std::size_t size)
        : data_(static_cast<char*>(std::malloc(size > 0 ? size : 1))), size_(size) {
        if (!data_)
            throw std::bad_alloc();
    }
    explicit Buffer(Bytes bytes) : Buffer(bytes.size()) { bytes.copy(data(), bytes.size()); }

    char* data() { return data_.get(); }
    std::size_t size() const { return size_; }
    Bytes view() const { return {data_.get(), size_}; }
    char* release() { return data_.release(); }

private:
    struct Free {
        void operator()(char* data) const { std::free(data); }
    };
    std::unique_ptr<char, Free> data_;
    std::size_t size_ = 0;
};

constexpr bool fits(std::uint64_t offset, std::uint64_t size, std::uint64_t total) {
    return offset <= total && size <= total - offset;
}

constexpr std::uint64_t alignUp(std::uint64_t value, std::uint64_t alignment) {
    return (value + alignment - 1) / alignment * alignment;
}

inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
    if (!fits(offset, size, bytes.size()))
        throw Malformed("it is cut short: ", size, " bytes at offset ", offset, " lie beyond ",
                        bytes.size());
    return bytes.substr(offset, size);
}

template <class T>
T load(Bytes bytes, std::uint64_t offset = 0) {
    T value;
    std::memcpy(&value, slice(bytes, offset, sizeof value).data(), sizeof value);
    return value;
}

template <class T>
Bytes bytesOf(const T& value) {
    static_assert(std::has_unique_object_representations_v<T>, "padding would leak");
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

class ByteReader {
public:
    explicit ByteReader(Bytes bytes) : rest_(bytes) {}

    bool done() const { return rest_.empty(); }
    Bytes rest() const { return rest_; }

    Bytes take(std::uint64_t size) {
        const Bytes taken = slice(rest_, 0, size);
        rest_.remove_prefix(size);
        return taken;
    }

    template <class T>
    T fixed() {
        return load<T>(take(sizeof(T)));
    }

    std::uint64_t varint() {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 64; shift += 7) {
            const auto byte = fixed<std::uint8_t>();
            value |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80)
                return value;
        }
        throw Malformed("a number is too long");
    }

    Bytes string() { return take(varint()); }

private:
    Bytes rest_;
};

inline void putVarint(std::string& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value);
}

inline void putString(std::string& out, Bytes bytes) {
    putVarint(out, bytes.size());
    out += bytes;
}

} // namespace rocm_ck::host
