// Checks each kernel of a paged cache, and of rotary embedding, on problems that reach its edges.
#include "check/checks.hpp"
#include "check/fmha_paged/trial.hpp"

#include <rocm_ck/ops/fmha_paged/append_spec.hpp>
#include <rocm_ck/ops/fmha_paged/forward_spec.hpp>
#include <rocm_ck/ops/fmha_paged/rotary_spec.hpp>

namespace rocm_ck::host::fmha_paged {
namespace {

using enum CacheLayout;

/// A call's arguments, for one kernel of our choice.
class Launch {
public:
    Launch& tensor(int slot, const TypedTensor& given) {
        TensorArg& arg = detail::at(args_.tensors, slot);
        arg.ptr = given.data;
        std::ranges::copy(given.lengths, arg.lengths.begin());
        std::ranges::copy(given.strides, arg.strides.begin());
        return *this;
    }

    Launch& scalar(int slot, ScalarValue value) {
        detail::at(args_.scalars, slot) = value;
        return *this;
    }

    Launch& cache(const KvCache& given) {
        using namespace detail::fmha::cache_slots;
        tensor(K_CACHE, given.k).tensor(V_CACHE, given.v).tensor(LENGTHS, given.lengths);
        tensor(PAGE_TABLE, given.page_table).tensor(QUERY_STARTS, given.query_starts);
        return tensor(K_SCALE, given.k_scale).tensor(V_SCALE, given.v_scale);
    }

    template <class Call>
    Launch& rotation(const Call& call) {
        using namespace rotary_slots;
        tensor(Q, call.q).tensor(Q_OUT, call.q_out).tensor(K, call.k);
        tensor(POSITIONS, call.positions).tensor(COS, call.rotary.cos).tensor(SIN, call.rotary.sin);
        return scalar(ROTARY_DIM, {.i32 = call.rotary.dim})
            .scalar(INTERLEAVED, {.i32 = call.rotary.interleaved ? 1 : 0})
            .scalar(THETA, {.f64 = call.rotary.theta});
    }

    std::string run(const Kernel& kernel, Tensors& trial) const {
        kernel.launch(args_).orThrow();
        return trial.difference();
    }

private:
    Args args_{};
};

struct AttentionCase {
    PagedShape shape;
    int trim = 0; ///< taken off each head size
    int splits = 0;
    int window_left = -1;
    int window_right = 0;
    float softcap = 0;
    bool has_sinks = false;
    bool has_slopes = false;
};

std::vector<AttentionCase> attentionCases(Device device) {
    std::vector<AttentionCase> cases = {
        {{{{1, 1}, {1, 16}, {1, 17}, {1, 32}}, 4, 2}, 0, 5},
        {{{{1, 150}, {0, 5}, {23, 70}, {2, 0}, {5, 3}}, 3, 1, 5, HeadsFirst},
         16,
         1,
         40,
         0,
         2,
         true},
        {{{{2, 70}, {2, 200}}, 2, 1, 0}, 0, 0, -1, -1, 0, true, true},
        {{{{1, 130}, {2, 66}}, 18, 1, 1, HeadsFirst}, 0, 2}};
    // Only a real GPU has the time for splits that are long, and for many of them.
    if (device.name().starts_with("cuda")) {
        cases.push_back({{{{1, 9000}, {1, 40}}, 2, 1}});
        cases.push_back({{{{70, 330}, {1, 700}}, 2, 1}, 0, 1});
    }
    return cases;
}

CheckOutcome checkAttention(const Catalog& catalog, Device device,
                            const InstalledKernel& installed) {
    using namespace fmha_paged_slots;
    const auto spec = decodeSpec<FmhaPagedSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    const auto run = [&](AttentionCase one) {
        PagedShape& shape = one.shape;
        shape.hdim_q = spec.hdim_q - one.trim;
        shape.hdim_v = spec.hdim_v - 2 * one.trim;
        shape.dtype = spec.dtype;
        shape.cache_dtype = spec.cache_dtype;
        shape.latent = spec.latent;
        AttentionTrial trial(device, shape,
                             {.scale = one.trim > 0 ? 0.3F : 0,
                              .window_left = one.window_left,
                              .window_right = one.window_right,
                              .softcap = one.softcap,
                              .workspace_bytes = one.splits == 1 ? 0 : 2048 * spec.hdim_v},
                             one.has_sinks, one.has_slopes);
        const PagedAttentionCall& call = trial.call;
        Launch launch;
        launch.cache(call.cache).tensor(Q, call.q).tensor(O, call.out).tensor(LSE, call.lse);
        launch.tensor(SINKS, call.sinks).tensor(SLOPES, call.slopes);
        launch.tensor(PARTIALS, {call.workspace, DataType::FP32, {call.workspace_bytes / 4}, {1}});
        launch.scalar(SCALE, {.f32 = call.scale}).scalar(SOFTCAP, {.f32 = call.softcap});
        launch.scalar(WINDOW_LEFT, {.i32 = call.window_left});
        launch.scalar(WINDOW_RIGHT, {.i32 = call.window_right});
        return launch.scalar(SPLITS, {.i32 = one.splits}).run(kernel, trial);
    };
    return runTrials(
        attentionCases(device), [](const AttentionCase& one) { return one.shape.str(); }, run);
}

CheckOutcome checkAppend(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    using Case = std::pair<PagedShape, RotationOptions>;
    const auto spec = decodeSpec<FmhaAppendSpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    std::vector<Case> cases = {
        {{{{1, 1}, {1, 16}, {1, 17}}, 20, 2, 16, Halves, 128, 128}, {}},
        {{{{7, 30}, {0, 5}, {3, 1}}, 3, 1, 5, HeadsFirst, 72, 40}, {{32, true, 5e5}}},
        {{{{2, 9}, {2, 2}}, 2, 2, 0, Plain, 27, 5}, {{20}, true, 4}},
        {{{{3, 4}}, 0, 1, 1, Plain, 576}, {{0}}}};
    cases.back().first.latent = true;
    const auto run = [&](Case one) {
        one.first.dtype = spec.dtype;
        one.first.cache_dtype = spec.cache_dtype;
        AppendTrial trial(device, one.first, one.second);
        const AppendCall& call = trial.call;
        return Launch()
            .cache(call.cache)
            .rotation(call)
            .tensor(fmha_append_slots::V, call.v)
            .run(kernel, trial);
    };
    return runTrials(cases, [](const Case& one) { return one.first.str(); }, run);
}

CheckOutcome checkRotary(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    struct Case {
        int hdim;
        RotationOptions options;
        bool is_packed;
    };
    const auto spec = decodeSpec<RotarySpec>(installed.encoding).value;
    const Kernel kernel = catalog.load(device, installed.name).value();
    const std::vector<Case> cases = {{128, {{32}, false, 3000}, true},
                                     {320, {{-1, true, 1e6}, false, 1 << 24}, false},
                                     {40, {{16, true}, true, 5}, false},
                                     {25, {{10}, false, -7}, true}};
    return runTrials(
        cases, [](const Case& one) { return cat(one.hdim); },
        [&](const Case& one) {
            RotaryTrial trial(device, spec.dtype, one.hdim, one.options, one.is_packed);
            return Launch()
                .rotation(trial.call)
                .tensor(rotary_slots::K_OUT, trial.call.k_out)
                .run(kernel, trial);
        });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    if (family == Family<FmhaPagedSpec>::name)
        return checkAttention;
    if (family == Family<FmhaAppendSpec>::name)
        return checkAppend;
    return family == Family<RotarySpec>::name ? checkRotary : nullptr;
}

} // namespace rocm_ck::host::fmha_paged
