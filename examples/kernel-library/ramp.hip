// The kernel, and the variants of it to ship.
#include "family.hpp"

#include <rocm_ck/device/export.hpp>

template <RampSpec Spec>
struct rocm_ck::device::KernelFor<Spec> {
    static constexpr KernelShape kShape{.workgroup_size = Spec.workgroup_size,
                                        .wavefront_size = kTargetInfo.wavefront_size};

    template <int Pass>
    ROCM_CK_DEVICE static void run(const Args& args, char*) {
        auto* out = static_cast<float*>(const_cast<void*>(args.tensors[0].ptr));
        const int i = blockIndex() * Spec.workgroup_size + threadIndex();
        if (i < args.tensors[0].lengths[0])
            out[i] = args.scalars[0].f32 + static_cast<float>(i) * args.scalars[1].f32;
    }
};

constexpr rocm_ck::Variant<RampSpec> kVariants[] = {
    {"ramp_f32_64", {.workgroup_size = 64}},
    {"ramp_f32_256", {.workgroup_size = 256}},
};
ROCM_CK_EXPORT_VARIANTS(kVariants);
