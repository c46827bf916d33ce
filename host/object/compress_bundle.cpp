#include "object/compress_bundle.hpp"

#include "object/md5.hpp"

#include <zlib.h>
#include <zstd.h>

namespace rocm_ck::host {
namespace {

std::string withZlib(Bytes plain) {
    uLongf size = compressBound(plain.size());
    std::string stream(size, '\0');
    if (compress2(reinterpret_cast<Bytef*>(stream.data()), &size,
                  reinterpret_cast<const Bytef*>(plain.data()), plain.size(),
                  Z_BEST_COMPRESSION) != Z_OK)
        throw std::bad_alloc();
    stream.resize(size);
    return stream;
}

std::string withZstd(Bytes plain, int level) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                       ZSTD_freeCCtx);
    if (!context)
        throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
    // The code for one GPU repeats much of that for another, megabytes earlier.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_enableLongDistanceMatching, 1);
    Buffer room(ZSTD_compressBound(plain.size()));
    const std::size_t size =
        ZSTD_compress2(context.get(), room.data(), room.size(), plain.data(), plain.size());
    if (ZSTD_isError(size) != 0)
        throw std::bad_alloc();
    return {room.data(), size};
}

} // namespace

std::string compressBundleLike(const File& file, const Bundle& model, Bytes plain) {
    constexpr std::uint64_t kLongestHeader = 32;
    std::string header(file.read(model.offset, 8).view());
    const auto version = load<std::uint16_t>(header, 4);
    const bool zstd = load<std::uint16_t>(header, 6) == 1;
    std::string stream = zstd ? withZstd(plain, 10) : withZlib(plain);
    if (zstd && kLongestHeader + stream.size() > model.size)
        stream = withZstd(plain, 19);

    const std::size_t width = version == 3 ? 8 : 4;
    const std::uint64_t digest = md5Prefix(plain);
    const std::uint64_t plain_size = plain.size();
    const std::uint64_t total = header.size() + 2 * width + sizeof digest + stream.size();
    if (version > 1)
        header += bytesOf(total).substr(0, width);
    return cat(header, bytesOf(plain_size).substr(0, width), bytesOf(digest), stream);
}

} // namespace rocm_ck::host
