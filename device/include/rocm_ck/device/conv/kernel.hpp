// The convolution kernels, for every spec and target.
#pragma once

#include <rocm_ck/device/conv/bulk.hpp>
#include <rocm_ck/device/conv/depthwise.hpp>
#include <rocm_ck/device/conv/general.hpp>
#include <rocm_ck/device/export.hpp>

namespace rocm_ck::device {
namespace conv {

/// The method's own step, and for a split gradient of the weights, adding up.
template <auto Spec, class Method>
struct Steps {
    static constexpr bool kAddsUp = Spec.kDirection == ConvDirection::BackwardWeight && Spec.split;
    static constexpr KernelShape kShape{Method::kThreads, Method::kLanes, Method::kLdsBytes,
                                        kAddsUp ? 2 : 1};

    template <int Step, class Arguments>
    ROCM_CK_DEVICE static void run(const Arguments& args, char* lds) {
        if constexpr (Step == 0)
            Method::run(args, lds);
        else
            WeightGradient<Spec.dtype>{args}.template addUpPartials<Method::kThreads>(lds);
    }
};

template <auto Spec, template <auto> class ForFeatures, template <auto> class ForWeights>
using StepsOf = Steps<Spec, std::conditional_t<Spec.kDirection == ConvDirection::BackwardWeight,
                                               ForWeights<Spec>, ForFeatures<Spec>>>;

} // namespace conv

template <auto Spec>
    requires(Spec.method == ConvMethod::General)
struct KernelFor<Spec> : conv::StepsOf<Spec, conv::GeneralFeatures, conv::GeneralWeights> {};

template <auto Spec>
    requires(Spec.method == ConvMethod::Depthwise)
struct KernelFor<Spec> : conv::StepsOf<Spec, conv::DepthwiseFeatures, conv::DepthwiseWeights> {};

template <auto Spec>
    requires(Spec.method == ConvMethod::Bulk)
struct KernelFor<Spec> : conv::Steps<Spec, conv::BulkKernel<Spec>> {
    using Mapped = typename conv::BulkKernel<Spec>::Mapped;
};

} // namespace rocm_ck::device
