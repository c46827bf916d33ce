#include "pack/decompress.hpp"

#include "pack/format.hpp"
#include "pack/pool.hpp"

#include <zstd.h>

namespace rocm_ck::host::pack {
namespace {

/// A run-length block turns 4 bytes into at most 128 KiB, and nothing in zstd expands more.
constexpr std::uint64_t kMaxExpansion = 32768;

using DecodingContexts = Pool<ZSTD_DCtx, ZSTD_createDCtx, ZSTD_freeDCtx>;

} // namespace

DecodingDictionary::DecodingDictionary(Bytes trained)
    : digested_(ZSTD_createDDict(trained.data(), trained.size()), ZSTD_freeDDict) {
    if (!digested_)
        throw Malformed("its dictionary is invalid");
}

std::uint64_t declaredSize(Bytes frame) {
    const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
    if (size == ZSTD_CONTENTSIZE_UNKNOWN || size == ZSTD_CONTENTSIZE_ERROR)
        throw Malformed("an entry does not state its size");
    return size;
}

Buffer decompress(Bytes frames, std::uint64_t size, const DecodingDictionary* dictionary,
                  Bytes prefix) {
    if (withinLimit(size, kMaxObjectSize, "bytes in an object") > frames.size() * kMaxExpansion)
        throw Malformed(frames.size(), " stored bytes cannot hold the ", size, " that it claims");
    Buffer out(size);
    decompressInto(frames, {out.data(), out.size()}, prefix, dictionary);
    return out;
}

Buffer concatenate(std::span<const Bytes> pieces) {
    std::size_t size = 0;
    for (const Bytes piece : pieces)
        size += piece.size();
    Buffer whole(size);
    char* next = whole.data();
    for (const Bytes piece : pieces)
        next += piece.copy(next, piece.size());
    return whole;
}

void decompressInto(Bytes frames, std::span<char> out, Bytes prefix,
                    const DecodingDictionary* dictionary) {
    const std::size_t size = out.size();
    const auto lease = DecodingContexts::borrow();
    ZSTD_DCtx* context = lease.get();
    ZSTD_DCtx_reset(context, ZSTD_reset_session_and_parameters);
    if (dictionary != nullptr)
        ZSTD_DCtx_refDDict(context, dictionary->get());
    if (!prefix.empty())
        ZSTD_DCtx_refPrefix(context, prefix.data(), prefix.size());
    const std::size_t got =
        ZSTD_decompressDCtx(context, out.data(), size, frames.data(), frames.size());
    if (ZSTD_isError(got) != 0)
        throw Malformed("zstd cannot decode it: ", ZSTD_getErrorName(got));
    if (got != size)
        throw Malformed("it decodes to ", got, " bytes, not ", size);
}

} // namespace rocm_ck::host::pack
