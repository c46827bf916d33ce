// Seeded random specs from all that makeSpec() accepts.
#include "random_gemm.hpp"

#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;

constexpr GemmSpec randomSpec(std::uint64_t seed) {
    test::RandomGemm random(seed);
    const Signature signature = random.signature();
    const Checked<GemmSpec> made =
        random.spec(signature, random.pick({GpuTarget::cpu, GpuTarget::gfx1201}));
    return made ? made.value : random.spec(signature, GpuTarget::cpu).value;
}

template <std::uint64_t Seed>
constexpr GemmSpec kSpec = randomSpec(Seed);

#define RANDOM(seed) {"gemm_random_" #seed, kSpec<seed>}
#define TEN(tens)                                                                                  \
    RANDOM(tens##0), RANDOM(tens##1), RANDOM(tens##2), RANDOM(tens##3), RANDOM(tens##4),           \
        RANDOM(tens##5), RANDOM(tens##6), RANDOM(tens##7), RANDOM(tens##8), RANDOM(tens##9)
constexpr Variant<GemmSpec> kVariants[] = {TEN(1), TEN(2), TEN(3)};
ROCM_CK_EXPORT_VARIANTS(kVariants);
