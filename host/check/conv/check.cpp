// The problems on which `rocm-ck check` runs convolution, pooling and img2col.
#include "check/conv/trials.hpp"
#include "check/operands.hpp"

#include <rocm_ck/ops/conv/conv_spec.hpp>
#include <rocm_ck/ops/conv/img2col_spec.hpp>

namespace rocm_ck::host::conv {
namespace {

using enum Arrangement;
using enum ConvActivation;
using Trials = std::vector<Trial>;

constexpr Axes kOnes = {1, 1, 1};
constexpr Axes kTwos = {1, 2, 2};
constexpr Axes kThrees = {1, 3, 3};
constexpr Axes kHalo = {0, 1, 1};

Trials denseTrials() {
    return {
        {{2, 1, 16, 24, {{1, 9, 8}, kThrees, kOnes, kHalo}}, ChannelsLast, Relu, true},
        {{1, 1, 8, 16, {{1, 7, 7}, kThrees, kTwos, kHalo}}, Sliced, Silu, true, true, false, true},
        {{1, 2, 64, 64, {{1, 5, 7}, {1, 2, 2}, {1, 2, 3}, {0, 0, 2}, {0, 1, 0}, {1, 2, 1}}}},
        {{1, 1, 136, 136, {{1, 5, 5}, kOnes, kTwos}}, ChannelsLast, None, true, false, true},
        {{1, 1, 3, 8, {{1, 11, 9}, {1, 7, 7}, kTwos, {0, 3, 3}}}, ChannelsLast, HardSwish},
        {{2, 3, 5, 7, {{3, 4, 5}, {2, 3, 2}, {1, 1, 2}, {1, 1, 0}}},
         ChannelsFirst,
         Gelu,
         true,
         true,
         true,
         true},
        {{2, 1, 8, 8, {{5, 3, 4}, {3, 1, 2}, {2, 1, 1}, {1, 0, 1}, {0, 0, 2}}}},
        {{1, 1, 8, 8, {{1, 1, 600}, {1, 1, 2}, kOnes, {0, 0, 3}, {}, {1, 1, 3}}}},
        {{1, 2, 1, 2, {{1, 4, 4}, kThrees}}, Misaligned, Sigmoid},
        {{0, 1, 8, 8, {{1, 4, 4}, kThrees}}},
        {{1, 1, 0, 8, {{1, 4, 4}, kThrees}}, ChannelsLast, None, true},
    };
}

Trials depthwiseTrials() {
    return {
        {{2, 72, 1, 1, {{1, 9, 7}, kThrees, kOnes, kHalo}}, ChannelsLast, Relu, true, false, true},
        {{1, 16, 1, 1, {{1, 10, 9}, {1, 7, 7}, kTwos, {0, 3, 3}}},
         Sliced,
         Silu,
         true,
         true,
         false,
         true},
        {{2, 3, 1, 1, {{1, 1, 70}, {1, 1, 4}, kOnes, {0, 0, 6}, {}, {1, 1, 2}}},
         ChannelsFirst,
         Gelu,
         true},
        {{3, 30, 1, 1, {{4, 6, 5}, {2, 2, 3}, {2, 1, 1}, {1, 0, 1}}}, ChannelsLast, HardSwish},
        {{1, 8, 1, 1, {{2, 7, 7}, {2, 5, 7}, kOnes, {1, 2, 3}}}, ChannelsLast, None, true},
        {{0, 8, 1, 1, {{1, 4, 4}, kThrees}}},
    };
}

/// More tiles than a GPU has compute units, so that workgroups go on to further ones.
Trials largeTrials() {
    return {{{9, 1, 8, 16, {{1, 64, 67}, {1, 2, 3}, kOnes, kHalo}}, ChannelsLast, Relu, true},
            {{2, 1, 320, 328, {{1, 10, 10}, {1, 1, 3}}}}};
}

Trials windowTrials(bool pools) {
    Trials trials = {
        {{2, 1, 72, 0, {{1, 9, 11}, kThrees, kTwos, kHalo}}},
        {.layer = {2, 1, 16, 0, {{1, 7, 6}, kThrees, kTwos, kHalo, kHalo, kOnes, pools}},
         .arrangement = Sliced,
         .has_indices = true,
         .counts_padding = false},
        {.layer = {2,
                   1,
                   3,
                   0,
                   {{4, 7, 19}, {2, 3, 4}, {1, 2, 3}, {1, 1, 2}, {1, 1, 2}, {2, 1, 2}, pools}},
         .arrangement = ChannelsFirst,
         .has_indices = true},
        {{1, 1, 10, 0, {{1, 1, 3}, {1, 1, 2}, {1, 1, 2}, {0, 0, 1}, {0, 0, 1}, kOnes, pools}},
         Misaligned},
        // Strips of windows, the last of which is not whole.
        {.layer = {2, 1, 8, 0, {{1, 16, 5}, kThrees, kOnes, kHalo, kHalo}},
         .counts_padding = false},
        {{0, 1, 8, 0, {{1, 4, 4}, kTwos}}},
    };
    if (!pools)
        trials.push_back({{2, 1, 8, 0, {{1, 20, 21}, kTwos, kOnes, {0, 2, 0}, {0, 0, 3}}}});
    return trials;
}

Trials trialsFor(const InstalledKernel& installed, Device device) {
    if (!installed.family.starts_with("conv_"))
        return windowTrials(installed.family == Family<PoolSpec>::name);
    const ConvMethod method = decodeSpec<ConvFwdSpec>(installed.encoding).value.method;
    Trials trials = method == ConvMethod::Depthwise ? depthwiseTrials() : denseTrials();
    if (method == ConvMethod::Bulk && device.id().backend != ROCM_CK_BACKEND_CPU)
        for (const Trial& trial : largeTrials())
            trials.push_back(trial);
    return trials;
}

CheckOutcome check(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    return runTakenTrials(trialsFor(installed, device), [&](const Trial& trial) {
        return runTrial(catalog, device, installed, trial);
    });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    for (const std::string_view name :
         {Family<ConvFwdSpec>::name, Family<ConvBwdDataSpec>::name, Family<ConvBwdWeightSpec>::name,
          Family<PoolSpec>::name, Family<Img2colSpec>::name})
        if (family == name)
            return check;
    return nullptr;
}

} // namespace rocm_ck::host::conv
