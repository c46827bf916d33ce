// Holds the writer's bytes on disk between its passes, so that its memory does not grow with them.
#pragma once

#include "base/file.hpp"
#include "base/output_file.hpp"
#include "pack/compress.hpp"
#include "pack/decompress.hpp"
#include "pack/format.hpp"

#include <memory>
#include <span>

namespace rocm_ck::host::pack {

/// A file beside the pack that is never committed, and so never appears.
class Spill {
public:
    struct Piece {
        explicit Piece(Bytes bytes) : stored(compressBare(bytes, 1)), size(bytes.size()) {}
        std::string stored;
        std::uint64_t size;
    };

    explicit Spill(const std::string& pack_path) : out_(pack_path, 0600) {}

    Frame add(const Piece& piece) {
        const Frame frame{out_.size(), piece.stored.size(), piece.size, 0};
        out_.write(piece.stored);
        return frame;
    }

    /// Ends the adding. Reads are thread-safe.
    void startReading() { in_ = std::make_unique<File>(out_.readablePath()); }

    /// The pieces, one after the other.
    Buffer read(std::span<const Frame> pieces) const {
        std::uint64_t size = 0;
        for (const Frame& piece : pieces)
            size += piece.size;
        Buffer bytes(size);
        char* next = bytes.data();
        for (const Frame& piece : pieces) {
            decompressInto(in_->read(piece.offset, piece.stored_size).view(), {next, piece.size});
            next += piece.size;
        }
        return bytes;
    }

private:
    OutputFile out_;
    std::unique_ptr<File> in_;
};

} // namespace rocm_ck::host::pack
