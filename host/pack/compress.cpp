#include "pack/compress.hpp"

#include "pack/pool.hpp"

#include <zstd.h>

#include <algorithm>
#include <bit>

namespace rocm_ck::host::pack {
namespace {

using EncodingContexts = Pool<ZSTD_CCtx, ZSTD_createCCtx, ZSTD_freeCCtx>;

EncodingContexts::Lease freshContext(int level) {
    auto context = EncodingContexts::borrow();
    ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
    return context;
}

std::string finish(ZSTD_CCtx* context, Bytes object) {
    Buffer room(ZSTD_compressBound(object.size()));
    const std::size_t size =
        ZSTD_compress2(context, room.data(), room.size(), object.data(), object.size());
    if (ZSTD_isError(size) != 0)
        throw Error(ROCM_CK_OUT_OF_MEMORY, "zstd cannot compress: ", ZSTD_getErrorName(size));
    return {room.data(), size};
}

} // namespace

std::string compress(Bytes object, int level) {
    const auto context = freshContext(level);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    return finish(context.get(), object);
}

std::string compressBare(Bytes bytes, int level, Bytes prefix) {
    constexpr int kSmallestWindow = 10;
    constexpr std::size_t kLargestPooledContext = 8 << 20;
    auto context = freshContext(level);
    const auto reach = static_cast<int>(std::bit_width(prefix.size() + bytes.size()));
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, std::max(reach, kSmallestWindow));
    ZSTD_CCtx_refPrefix(context.get(), prefix.data(), prefix.size());
    std::string frame = finish(context.get(), bytes);
    // The writer goes on to other work, which needs the memory.
    if (ZSTD_sizeof_CCtx(context.get()) > kLargestPooledContext)
        ZSTD_freeCCtx(context.release());
    return frame;
}

} // namespace rocm_ck::host::pack
