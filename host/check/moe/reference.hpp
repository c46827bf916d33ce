// The parts of a mixture of experts in double precision, with bounds on the error of fp32.
#pragma once

#include "check/rowwise/reference.hpp"

#include <rocm_ck/ops/moe/gemm_spec.hpp>

#include <numbers>

namespace rocm_ck::host::moe {

struct Routing {
    int k;
    int groups = 1;
    int top_groups = 1;
    bool renormalize = false;
    double scale = 1;
};

struct Route {
    Estimates weights;
    std::vector<std::size_t> indices;
};

/// For one token. `bias` may be empty.
inline Route routeBySigmoid(const Numbers& x, const Numbers& bias, const Routing& how) {
    Numbers scores;
    Numbers biased;
    for (std::size_t i = 0; i < x.size(); ++i) {
        scores.push_back(1 / (1 + std::exp(-x[i])));
        biased.push_back(scores[i] + (bias.empty() ? 0 : bias[i]));
    }
    const auto size = std::ssize(x) / how.groups;
    Numbers of_groups;
    for (auto first = biased.begin(); first != biased.end(); first += size) {
        double& sum = of_groups.emplace_back();
        for (const std::size_t best :
             rowwise::greatest({first, first + size}, bias.empty() || size == 1 ? 1 : 2))
            sum += first[static_cast<std::ptrdiff_t>(best)];
    }
    const std::vector<std::size_t> kept = rowwise::greatest(of_groups, how.top_groups);
    Route route{{}, rowwise::greatest(biased, x.size())};
    std::erase_if(route.indices,
                  [&](std::size_t i) { return std::ranges::count(kept, i / size) == 0; });
    route.indices.resize(how.k);
    double sum = how.renormalize ? 1e-20 : 1;
    double reach = 0;
    for (const std::size_t i : route.indices) {
        sum += how.renormalize ? scores[i] : 0;
        reach = std::max(reach, std::isfinite(x[i]) ? std::abs(x[i]) : 0);
    }
    // A fast sigmoid is good to 3 |x| + 8 roundings, and so is a sum of them but for its additions.
    const double relative = (6 * reach + 24 + how.k) * kFloatRounding;
    for (const std::size_t i : route.indices) {
        const double weight = scores[i] / sum * how.scale;
        route.weights.push_back({weight, weight * relative});
    }
    return route;
}

struct Sorted {
    Numbers sorted, offsets, places;
};

inline Sorted sortChoices(const Numbers& ids, int experts, int first_expert) {
    Sorted result{{}, {}, Numbers(ids.size(), -1)};
    const auto isLocal = [&](double id) {
        return id >= first_expert && id - first_expert < experts;
    };
    for (int expert = 0; expert <= experts; ++expert) {
        result.offsets.push_back(static_cast<double>(result.sorted.size()));
        for (std::size_t choice = 0; choice < ids.size(); ++choice)
            if (expert < experts ? ids[choice] - first_expert == expert : !isLocal(ids[choice])) {
                if (expert < experts)
                    result.places[choice] = static_cast<double>(result.sorted.size());
                result.sorted.push_back(static_cast<double>(choice));
            }
    }
    return result;
}

/// Each term may be scaled twice, and goes through at most all additions.
inline Estimate dot(const Numbers& a, const Numbers& b) {
    Estimate sum;
    for (std::size_t i = 0; i < a.size(); ++i)
        sum = {sum.value + a[i] * b[i], sum.error + std::abs(a[i] * b[i])};
    return {sum.value, sum.error * static_cast<double>(a.size() + 4) * kFloatRounding};
}

inline Estimate activate(MoeActivation activation, Estimate gate, Estimate up) {
    const double x = gate.value;
    const double factor = activation == MoeActivation::Silu
                              ? x / (1 + std::exp(-x))
                              : x * std::erfc(-x / std::numbers::sqrt2) / 2;
    // Neither has a slope above 1.13. The rest is for the fast exponential, and gelu's series.
    const double error = 1.13 * gate.error + 16 * kFloatRounding * std::abs(x);
    return {factor * up.value,
            error * (std::abs(up.value) + up.error) + std::abs(factor) * up.error};
}

} // namespace rocm_ck::host::moe
