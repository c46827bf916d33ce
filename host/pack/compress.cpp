#include "pack/compress.hpp"

#include "pack/pool.hpp"

#include <zdict.h>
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

/// Empty if the samples are too few or too alike to train on.
std::string train(const std::vector<Buffer>& samples, std::size_t capacity) {
    std::string joined;
    std::vector<std::size_t> sizes;
    for (const Buffer& sample : samples) {
        joined += sample.view();
        sizes.push_back(sample.size());
    }
    std::string trained(capacity, '\0');
    const std::size_t size = ZDICT_trainFromBuffer(
        trained.data(), capacity, joined.data(), sizes.data(), static_cast<unsigned>(sizes.size()));
    trained.resize(ZDICT_isError(size) != 0 ? 0 : size);
    return trained;
}

} // namespace

EncodingDictionary::EncodingDictionary(std::string trained, int level)
    : trained_(std::move(trained)),
      digested_(ZSTD_createCDict(trained_.data(), trained_.size(), level), ZSTD_freeCDict) {
    if (!digested_)
        throw std::bad_alloc();
}

std::string compress(Bytes object, int level) {
    const auto lease = freshContext(level);
    ZSTD_CCtx* context = lease.get();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    return finish(context, object);
}

std::string compressWith(const EncodingDictionary& dictionary, Bytes object) {
    const auto lease = freshContext(ZSTD_CLEVEL_DEFAULT);
    ZSTD_CCtx* context = lease.get();
    ZSTD_CCtx_refCDict(context, dictionary.get());
    ZSTD_CCtx_setParameter(context, ZSTD_c_dictIDFlag, 0);
    return finish(context, object);
}

std::string compressDelta(Bytes base, Bytes object, int level) {
    constexpr int kSmallestWindow = 10;
    constexpr int kLargestWindow = 31;
    constexpr std::size_t kBeyondOrdinaryMatching = 1 << 20;
    const auto lease = freshContext(level);
    ZSTD_CCtx* context = lease.get();
    const auto reach = static_cast<int>(std::bit_width(base.size() + object.size()));
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog,
                           std::clamp(reach, kSmallestWindow, kLargestWindow));
    if (base.size() > kBeyondOrdinaryMatching)
        ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_refPrefix(context, base.data(), base.size());
    return finish(context, object);
}

std::unique_ptr<EncodingDictionary> chooseDictionary(const std::vector<Buffer>& samples,
                                                     std::uint64_t total_bytes, int level) {
    // Candidates are compared at a quick level; their order hardly depends on it.
    const int trial_level = std::min(level, 9);
    std::vector<std::size_t> alone;
    double sample_bytes = 0;
    for (const Buffer& sample : samples) {
        alone.push_back(compress(sample.view(), trial_level).size());
        sample_bytes += static_cast<double>(sample.size());
    }
    std::string best;
    double best_saving = 0;
    // The largest is decoded on the first read of a pack, in well under a millisecond.
    for (const std::size_t capacity : {16U << 10, 64U << 10, 192U << 10}) {
        std::string trained = train(samples, capacity);
        if (trained.empty())
            continue;
        const EncodingDictionary candidate(trained, trial_level);
        std::size_t saved = 0;
        for (std::size_t i = 0; i < samples.size(); ++i)
            saved +=
                alone[i] - std::min(alone[i], compressWith(candidate, samples[i].view()).size());
        const double saving =
            static_cast<double>(saved) * static_cast<double>(total_bytes) / sample_bytes -
            static_cast<double>(compress(trained, trial_level).size());
        if (saving > best_saving) {
            best_saving = saving;
            best = std::move(trained);
        }
    }
    return best.empty() ? nullptr : std::make_unique<EncodingDictionary>(std::move(best), level);
}

} // namespace rocm_ck::host::pack
