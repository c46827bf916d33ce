#include "base/parallel.hpp"
#include "split/wheel/zip.hpp"
#include "split/wheel/zip_format.hpp"

#define ZLIB_CONST
#include <zlib.h>

namespace rocm_ck::host::zip {
namespace {

constexpr std::uint64_t kPiece = 1 << 20;
constexpr std::uint64_t kWindow = 1 << MAX_WBITS;

/// Decided by the plain size, with room for deflate to grow it, so that it is known beforehand.
bool isWide(const Entry& entry) {
    return std::max(entry.size, entry.stored_size) >= kOverflow ||
           entry.size > kOverflow - (kOverflow >> 8);
}

std::string zip64Field(std::initializer_list<std::uint64_t> values) {
    std::string field =
        cat(bytesOf(kZip64Field), bytesOf(static_cast<std::uint16_t>(8 * values.size())));
    for (const std::uint64_t value : values)
        field += bytesOf(value);
    return field;
}

Description describe(const Entry& entry, Bytes extra) {
    constexpr std::uint16_t kDeflateVersion = 20;
    const bool ascii = std::ranges::all_of(entry.name, [](unsigned char c) { return c < 0x80; });
    const auto narrow = [&](std::uint64_t size) {
        return extra.empty() ? static_cast<std::uint32_t>(size) : kOverflow;
    };
    return {extra.empty() ? kDeflateVersion : kZip64Version,
            ascii ? std::uint16_t{0} : kUtf8Flag,
            entry.method,
            entry.time,
            entry.crc,
            narrow(entry.stored_size),
            narrow(entry.size),
            static_cast<std::uint16_t>(entry.name.size()),
            static_cast<std::uint16_t>(extra.size())};
}

std::string localHeader(const Entry& entry) {
    const std::string extra = isWide(entry) ? zip64Field({entry.size, entry.stored_size}) : "";
    return cat(bytesOf(LocalHeader{.file = describe(entry, extra)}), entry.name, extra);
}

/// Pieces end on a byte, so those that different threads made join into one stream.
std::string deflatePiece(Bytes history, Bytes piece, int level, bool is_last) {
    z_stream stream{};
    if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::bad_alloc();
    const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);
    deflateSetDictionary(&stream, reinterpret_cast<const Bytef*>(history.data()),
                         static_cast<uInt>(history.size()));
    constexpr std::size_t kFlushBytes = 16;
    std::string out(deflateBound(&stream, piece.size()) + kFlushBytes, '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(piece.data());
    stream.avail_in = static_cast<uInt>(piece.size());
    stream.next_out = reinterpret_cast<Bytef*>(out.data());
    stream.avail_out = static_cast<uInt>(out.size());
    if (deflate(&stream, is_last ? Z_FINISH : Z_SYNC_FLUSH) != (is_last ? Z_STREAM_END : Z_OK))
        throw Error(ROCM_CK_IO_ERROR, "zlib failed to compress");
    out.resize(stream.total_out);
    return out;
}

} // namespace

void Writer::finishEntry(const Entry& entry, std::uint64_t header_offset) {
    const bool wide = isWide(entry) || header_offset >= kOverflow;
    const std::string extra =
        wide ? zip64Field({entry.size, entry.stored_size, header_offset}) : "";
    const Description file = describe(entry, extra);
    const CentralHeader header{
        .made_by = static_cast<std::uint16_t>(kMadeOnUnix | file.version_needed),
        .file = file,
        .external_attributes = entry.mode << 16,
        .header_offset = wide ? kOverflow : static_cast<std::uint32_t>(header_offset)};
    directory_ += cat(bytesOf(header), entry.name, extra);
    ++count_;
}

void Writer::copy(const File& from, const Entry& entry) {
    const std::uint64_t header_offset = out_.size();
    out_.write(localHeader(entry));
    from.stream(entry.offset, entry.stored_size, [&](Bytes piece) { out_.write(piece); });
    finishEntry(entry, header_offset);
}

void Writer::add(const File& contents, Entry entry, int level, unsigned threads) {
    struct Piece {
        std::string stored;
        uLong crc = 0;
        std::uint64_t size = 0;
    };
    entry.size = contents.size();
    entry.stored_size = 0;
    entry.crc = 0;
    const std::uint64_t header_offset = out_.size();
    out_.write(localHeader(entry));
    const std::uint64_t count = std::max<std::uint64_t>(alignUp(entry.size, kPiece) / kPiece, 1);
    runInOrder(
        count, threads, 4 * threads, [](std::size_t) { return std::uint64_t{1}; },
        [&, size = entry.size, method = entry.method](std::size_t i) {
            const std::uint64_t history = i > 0 ? kWindow : 0;
            const Buffer bytes =
                contents.read(i * kPiece - history, history + std::min(kPiece, size - i * kPiece));
            const Bytes piece = bytes.view().substr(history);
            return Piece{method == kStored ? std::string(piece)
                                           : deflatePiece(bytes.view().substr(0, history), piece,
                                                          level, i + 1 == count),
                         crc32_z(0, reinterpret_cast<const Bytef*>(piece.data()), piece.size()),
                         piece.size()};
        },
        [&](std::size_t, const Piece& piece) {
            out_.write(piece.stored);
            entry.stored_size += piece.stored.size();
            entry.crc = static_cast<std::uint32_t>(
                crc32_combine(entry.crc, piece.crc, static_cast<z_off_t>(piece.size)));
        });
    out_.overwrite(header_offset, localHeader(entry));
    finishEntry(entry, header_offset);
}

void Writer::commit() {
    const std::uint64_t offset = out_.size();
    out_.write(directory_);
    constexpr std::uint16_t kMany = 0xffff;
    End end{.count_on_disk = static_cast<std::uint16_t>(count_),
            .count = static_cast<std::uint16_t>(count_),
            .directory_size = static_cast<std::uint32_t>(directory_.size()),
            .directory_offset = static_cast<std::uint32_t>(offset)};
    if (count_ >= kMany || out_.size() >= kOverflow) {
        const End64Locator locator{.offset = out_.size()};
        out_.write(bytesOf(End64{.count_on_disk = count_,
                                 .count = count_,
                                 .directory_size = directory_.size(),
                                 .directory_offset = offset}));
        out_.write(bytesOf(locator));
        end = {.count_on_disk = kMany,
               .count = kMany,
               .directory_size = kOverflow,
               .directory_offset = kOverflow};
    }
    out_.write(bytesOf(end));
    out_.commit();
}

} // namespace rocm_ck::host::zip
