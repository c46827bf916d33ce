// Seeded random specs of attention's four kernels.
#include <rocm_ck/device/fmha/convert_dq.hpp>
#include <rocm_ck/device/fmha/dqdkdv.hpp>
#include <rocm_ck/device/fmha/forward.hpp>
#include <rocm_ck/device/fmha/ograd_dot_o.hpp>

using namespace rocm_ck;

class Random {
public:
    constexpr explicit Random(int seed) : seed_(seed) {}

    /// Neighbouring seeds take the choices in turn from a random one on, so a few cover them all.
    template <class T>
    constexpr T pick(std::initializer_list<T> choices) {
        const auto count = static_cast<int>(choices.size());
        const std::uint32_t first =
            detail::fmha::DropoutStream(1, 0, 0, 0).draw(picks_++, seed_ / count);
        return choices.begin()[(first % count + seed_) % count];
    }

    constexpr bool flag() { return pick({false, true}); }
    constexpr DataType dtype() { return pick({DataType::FP16, DataType::BF16}); }
    constexpr int hdim() { return pick({32, 64, 96, 128, 256}); }
    constexpr int pad() { return pick({0, 1, 8}); }
    constexpr FmhaMode mode() { return pick({FmhaMode::BATCH, FmhaMode::GROUP}); }
    constexpr FmhaBiasType bias() { return static_cast<FmhaBiasType>(pick({0, 1, 2})); }
    constexpr FmhaMaskType mask() { return static_cast<FmhaMaskType>(pick({0, 1, 2, 3})); }

private:
    int seed_;
    int picks_ = 0;
};

/// Draws configurations until one is valid.
template <class Draw>
constexpr auto firstValid(int seed, Draw draw) {
    Random random(seed - 1);
    for (;;)
        if (const auto made = tryMakeSpec(draw(random)))
            return made.value;
}

constexpr FmhaFwdConfig forward(Random& r) {
    return {{r.dtype(), r.hdim(), r.hdim(), r.mode(), r.bias(), r.mask(), r.flag()},
            {r.pad(), r.pad(), r.pick({64, 128}), r.pick({32, 64, 128})}};
}

constexpr FmhaBwdDQDKDVConfig gradients(Random& r) {
    const int hdim = r.hdim();
    return {{r.dtype(), hdim, hdim, r.mode()},
            {r.bias(), r.flag(), r.mask(), r.flag(), r.flag(), r.pad(), r.pad()}};
}

constexpr FmhaBwdOGradDotOConfig rowSums(Random& r) {
    return {{r.dtype(), r.hdim(), r.mode()}, {r.flag(), r.flag(), 2, r.pick({64, 192, 256})}};
}

constexpr FmhaBwdConvertDQConfig conversion(Random& r) {
    return {{r.dtype(), r.hdim(), r.mode()}, {r.flag(), r.flag(), r.flag()}};
}

#define RANDOM(family, draw, seed) {family "_random_" #seed, firstValid(seed, draw)}
#define SIX(family, draw)                                                                          \
    RANDOM(family, draw, 1), RANDOM(family, draw, 2), RANDOM(family, draw, 3),                     \
        RANDOM(family, draw, 4), RANDOM(family, draw, 5), RANDOM(family, draw, 6)
#define EIGHT(family, draw) SIX(family, draw), RANDOM(family, draw, 7), RANDOM(family, draw, 8)

constexpr Variant<FmhaFwdSpec> kForward[] = {EIGHT("fmha_fwd", forward)};
ROCM_CK_EXPORT_VARIANTS(kForward);
constexpr Variant<FmhaBwdDQDKDVSpec> kGradients[] = {EIGHT("fmha_bwd_dqdkdv", gradients)};
ROCM_CK_EXPORT_VARIANTS(kGradients);
constexpr Variant<FmhaBwdOGradDotOSpec> kRowSums[] = {SIX("fmha_bwd_ograd_dot_o", rowSums)};
ROCM_CK_EXPORT_VARIANTS(kRowSums);
constexpr Variant<FmhaBwdConvertDQSpec> kConversions[] = {SIX("fmha_bwd_convert_dq", conversion)};
ROCM_CK_EXPORT_VARIANTS(kConversions);
