#include "three_steps.hpp"

#include <rocm_ck/device/export.hpp>

template <ThreeStepSpec Spec>
struct rocm_ck::device::KernelFor<Spec> {
    static constexpr KernelShape kShape{1, kTargetInfo.wavefront_size, 0, 3};

    template <int Step>
    ROCM_CK_DEVICE static void run(const auto& args, char*) {
        const int i = blockIndex();
        if constexpr (Step == 0)
            args.to[i] = args.from[i] + 1;
        else if constexpr (Step == 1)
            args.values[i] *= args.factor;
        else
            args.to[i] = args.from[Spec.reverse ? args.count - 1 - i : i];
    }
};

constexpr rocm_ck::Variant<ThreeStepSpec> kVariants[] = {{"three_steps_reversed", {true}}};
ROCM_CK_EXPORT_VARIANTS(kVariants);
