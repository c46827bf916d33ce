#include "object/bundle.hpp"

#include "base/target_id.hpp"
#include "object/md5.hpp"
#include "pack/format.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>

namespace rocm_ck::host {
namespace {

using pack::withinLimit;

constexpr Bytes kPlainMagic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr Bytes kCompressedMagic = "CCOB";
constexpr std::uint64_t kMaxBundleIdLength = 1024;
constexpr std::uint64_t kChunk = 256 << 10;

/// `read(offset, size)` yields bytes of a plain bundle that has at most `available`.
/// Returns how many it has.
template <class Read>
std::uint64_t parsePlain(Read read, std::uint64_t available, std::vector<BundleEntry>& entries) {
    std::uint64_t at = 0;
    const auto take = [&](std::uint64_t size) {
        if (!fits(at, size, available))
            throw Malformed("a bundle's header is cut short");
        at += size;
        return read(at - size, size);
    };
    const auto number = [&] { return load<std::uint64_t>(take(8).view()); };
    if (take(kPlainMagic.size()).view() != kPlainMagic)
        throw Malformed("a compressed bundle holds something else");
    std::uint64_t end = 0;
    for (auto left = withinLimit(number(), kMaxBundleEntries, "bundle entries"); left > 0; --left) {
        BundleEntry& entry = entries.emplace_back();
        entry.offset = number();
        entry.size = number();
        entry.id = take(withinLimit(number(), kMaxBundleIdLength, "bytes in a bundle ID")).view();
        if (entry.size == 0)
            continue;
        if (!fits(entry.offset, entry.size, available))
            throw Malformed("the bundle is cut short: entry '", entry.id, "' lies beyond its end");
        end = std::max(end, entry.offset + entry.size);
    }
    return std::max(end, at);
}

/// One step of zlib or zstd, behind one interface.
class Inflater {
public:
    explicit Inflater(bool use_zstd) : zstd_(use_zstd ? ZSTD_createDCtx() : nullptr) {
        constexpr int kLargestWindow = 31;
        if (use_zstd ? zstd_ == nullptr : inflateInit(&zlib_) != Z_OK)
            throw std::bad_alloc();
        if (use_zstd)
            ZSTD_DCtx_setParameter(zstd_, ZSTD_d_windowLogMax, kLargestWindow);
    }
    ~Inflater() {
        ZSTD_freeDCtx(zstd_);
        inflateEnd(&zlib_);
    }
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;

    /// Advances both positions. True at the end of the stream.
    bool step(ZSTD_inBuffer& in, ZSTD_outBuffer& out) {
        if (zstd_ != nullptr) {
            const std::size_t hint = ZSTD_decompressStream(zstd_, &out, &in);
            if (ZSTD_isError(hint) != 0)
                throw Malformed("a compressed bundle is damaged: ", ZSTD_getErrorName(hint));
            return hint == 0;
        }
        zlib_.next_in = static_cast<const Bytef*>(in.src) + in.pos;
        zlib_.avail_in = static_cast<uInt>(in.size - in.pos);
        zlib_.next_out = static_cast<Bytef*>(out.dst) + out.pos;
        zlib_.avail_out = static_cast<uInt>(std::min<std::size_t>(out.size - out.pos, 1 << 30));
        const int status = inflate(&zlib_, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
            throw Malformed("a compressed bundle is damaged: zlib error ", status);
        in.pos = in.size - zlib_.avail_in;
        out.pos = zlib_.total_out;
        return status == Z_STREAM_END;
    }

private:
    ZSTD_DCtx* zstd_;
    z_stream zlib_{};
};

struct Expanded {
    Buffer plain;
    std::uint64_t size_in_file = 0;
};

Expanded expand(const File& file, std::uint64_t offset, std::uint64_t available) {
    constexpr std::uint64_t kLongestHeader = 32;
    constexpr std::uint64_t kMaxRatio = 32768;
    const Buffer head = file.read(offset, std::min(available, kLongestHeader));
    ByteReader fields(head.view());
    fields.take(kCompressedMagic.size());
    const auto version = fields.fixed<std::uint16_t>();
    const auto method = fields.fixed<std::uint16_t>();
    if (version < 1 || version > 3 || method > 1)
        throw Malformed("a compressed bundle has the unknown version ", version, " or method ",
                        method);
    const auto size = [&] {
        return version == 3 ? fields.fixed<std::uint64_t>() : fields.fixed<std::uint32_t>();
    };
    // Version 1 does not state where it ends; its stream does.
    const std::uint64_t total = version == 1 ? available : size();
    const std::uint64_t plain_size =
        withinLimit(size(), kMaxUncompressedBundle, "bytes in a bundle");
    const auto digest = fields.fixed<std::uint64_t>();
    std::uint64_t at = head.size() - fields.rest().size();
    if (total > available || total < at || plain_size / kMaxRatio > total)
        throw Malformed("a compressed bundle claims ", plain_size, " bytes in ", total, ", and ",
                        available, " are there");

    Expanded expanded{Buffer(plain_size), 0};
    Inflater inflater(method == 1);
    ZSTD_outBuffer out{expanded.plain.data(), plain_size, 0};
    for (bool ended = false; !ended;) {
        const Buffer chunk = file.read(offset + at, std::min(kChunk, total - at));
        ZSTD_inBuffer in{chunk.view().data(), chunk.size(), 0};
        const std::size_t produced = out.pos;
        ended = inflater.step(in, out);
        if (!ended && in.pos == 0 && out.pos == produced)
            throw Malformed("a compressed bundle is cut short, or larger than it claims");
        at += in.pos;
    }
    if (out.pos != plain_size || md5Prefix(expanded.plain.view()) != digest)
        throw Malformed("a compressed bundle fails its checksum");
    expanded.size_in_file = version == 1 ? at : total;
    return expanded;
}

} // namespace

std::uint64_t skipZeros(const File& file, std::uint64_t at, std::uint64_t end) {
    constexpr std::uint64_t kPage = 4096;
    for (; at < end; at += kPage) {
        const Buffer page = file.read(at, std::min(kPage, end - at));
        if (const std::size_t found = page.view().find_first_not_of('\0'); found != Bytes::npos)
            return at + found;
    }
    return end;
}

std::string BundleEntry::target() const {
    if (const std::optional<TargetId> gpu = TargetId::tryParse(id); gpu && !gpu->isNvidia())
        return gpu->str();
    const std::string_view last = std::string_view(id).substr(id.rfind('-') + 1);
    return last == kSpirvTarget ? std::string(last) : id;
}

bool hasBundleMagic(Bytes head) {
    return head.starts_with(kPlainMagic) || head.starts_with(kCompressedMagic);
}

// The magics can occur inside payloads, so this steps by sizes and never searches.
std::vector<Bundle> scanBundles(const File& file, std::uint64_t offset, std::uint64_t size) {
    if (!fits(offset, size, file.size()))
        throw Malformed("its bundles lie beyond the end of the file");
    std::vector<Bundle> bundles;
    const std::uint64_t end = offset + size;
    for (std::uint64_t at = skipZeros(file, offset, end); at < end;
         at = skipZeros(file, at + bundles.back().size, end)) {
        const Buffer head = file.read(at, std::min(kPlainMagic.size(), end - at));
        if (!hasBundleMagic(head.view()))
            throw Malformed("byte ", at, " begins neither a bundle nor padding");
        Bundle& bundle = bundles.emplace_back();
        bundle.offset = at;
        bundle.compressed = head.view().starts_with(kCompressedMagic);
        if (bundle.compressed) {
            const Expanded expanded = expand(file, at, end - at);
            const Bytes plain = expanded.plain.view();
            parsePlain([&](auto from, auto count) { return Buffer(plain.substr(from, count)); },
                       plain.size(), bundle.entries);
            bundle.size = expanded.size_in_file;
        } else {
            bundle.size =
                parsePlain([&](auto from, auto count) { return file.read(at + from, count); },
                           end - at, bundle.entries);
        }
    }
    return bundles;
}

Buffer BundleReader::read(const File& file, const Bundle& bundle, const BundleEntry& entry) {
    if (entry.size == 0)
        return Buffer(0);
    if (!bundle.compressed)
        return file.read(bundle.offset + entry.offset, entry.size);
    std::unique_lock lock(mutex_);
    if (!cached_ || cached_file_ != file.identity() || cached_offset_ != bundle.offset) {
        cached_.reset();
        cached_ = std::make_shared<Buffer>(expand(file, bundle.offset, bundle.size).plain);
        cached_file_ = file.identity();
        cached_offset_ = bundle.offset;
    }
    const std::shared_ptr<const Buffer> plain = cached_;
    lock.unlock();
    return Buffer(slice(plain->view(), entry.offset, entry.size));
}

std::string bundleIdFor(std::string_view target) {
    return cat(target == kSpirvTarget ? "hip-spirv64" : "hipv4-amdgcn", "-amd-amdhsa--", target);
}

std::string layOutBundle(std::vector<BundleEntry>& entries) {
    // HIP maps code objects straight from the file, so they start on pages.
    constexpr std::uint64_t kAlignment = 4096;
    std::uint64_t end = kPlainMagic.size() + 8;
    for (const BundleEntry& entry : entries)
        end += 24 + entry.id.size();
    std::string header = cat(kPlainMagic, bytesOf<std::uint64_t>(entries.size()));
    for (BundleEntry& entry : entries) {
        entry.offset = alignUp(end, kAlignment);
        end = entry.offset + entry.size;
        header += cat(bytesOf(entry.offset), bytesOf(entry.size),
                      bytesOf<std::uint64_t>(entry.id.size()), entry.id);
    }
    return header;
}

} // namespace rocm_ck::host
