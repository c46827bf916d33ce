// Seeded random specs, of those that the GEMM kernel implements.
#include "random_gemm.hpp"

#include <rocm_ck/device/gemm/kernel.hpp>

using namespace rocm_ck;

constexpr GemmSpec implementedSpec(std::uint64_t seed) {
    test::RandomGemm random(seed);
    Signature signature = random.signature();
    while (signature.tensors[0].quantize || signature.tensors[1].quantize ||
           !std::get<GemmOp>(signature.ops[0]).group_offsets.empty())
        signature = random.signature();
    const GpuTarget like = random.pick({GpuTarget::cpu, GpuTarget::gfx1201});
    for (;;) {
        const Checked<GemmSpec> made = random.spec(signature, like);
        const GemmSpec spec = made ? made.value : random.spec(signature, GpuTarget::cpu).value;
        if (spec.pipeline != Pipeline::Preshuffle && spec.block_waves.k == 1)
            return spec;
    }
}

template <std::uint64_t Seed>
constexpr GemmSpec kSpec = implementedSpec(Seed);

#define RANDOM(seed) {"gemm_random_" #seed, kSpec<seed>}
constexpr Variant<GemmSpec> kVariants[] = {
    RANDOM(1), RANDOM(2),  RANDOM(3),  RANDOM(4),  RANDOM(5),  RANDOM(6),  RANDOM(7),  RANDOM(8),
    RANDOM(9), RANDOM(10), RANDOM(11), RANDOM(12), RANDOM(13), RANDOM(14), RANDOM(15), RANDOM(16)};
ROCM_CK_EXPORT_VARIANTS(kVariants);
