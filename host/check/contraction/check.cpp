// The problems on which `rocm-ck check` runs contraction, gemm_multi_abd and gemm_tf32.
#include "check/contraction/trials.hpp"
#include "check/operands.hpp"

#include <rocm_ck/ops/contraction/contraction_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_multi_abd_spec.hpp>
#include <rocm_ck/ops/contraction/gemm_tf32_spec.hpp>

namespace rocm_ck::host::contraction {
namespace {

ContractionAlgorithm algorithmOf(const InstalledKernel& installed) {
    if (installed.family == Family<ContractionSpec>::name)
        return decodeSpec<ContractionSpec>(installed.encoding).value.algorithm;
    if (installed.family == Family<GemmTf32Spec>::name)
        return decodeSpec<GemmTf32Spec>(installed.encoding).value.algorithm;
    return decodeSpec<GemmMultiAbdSpec>(installed.encoding).value.algorithm;
}

/// Most have the kernel's own layout.
std::vector<Trial> trialsFor(const InstalledKernel& installed, Device device) {
    const ContractionAlgorithm how = algorithmOf(installed);
    const Labels product = {"bmk", "bkn", "bmn"};
    const std::string a = how.a_along_k ? "mk" : "km";
    const std::string b = how.b_along_k ? "nk" : "kn";
    const auto sizes = [](int batch, int m, int n, int k) {
        return Lengths{{'b', batch}, {'m', m}, {'n', n}, {'k', k}};
    };
    std::vector<Trial> trials = {
        {product, sizes(1, how.tile_m + 8, how.tile_n + 8, 24), {"b" + a, "b" + b, "bmn"}},
        {product, sizes(2, 16, 24, 264), {"b" + a, b, "bmn"}, true},
        {product, sizes(2, 13, 7, 37), {"mbk", "kbn", "bnm"}, true, 1},
        {product, sizes(1, 8, 8, 0), product, true},
        {product, sizes(1, 0, 8, 8)},
    };
    if (how.bulk && device.id().backend != ROCM_CK_BACKEND_CPU)
        trials.push_back({product, sizes(150, 136, 8, 40), {"b" + a, "b" + b, "bmn"}});
    if (installed.family != Family<ContractionSpec>::name)
        return trials;
    const Lengths lengths = {{'m', 16}, {'n', 8}, {'k', 24}, {'i', 2}, {'j', 2}, {'l', 3}};
    const auto split = [](const std::string& two, const char* first, const char* second) {
        return cat(first, two.substr(0, 1), second, two.substr(1));
    };
    for (const bool has_extras : {false, true})
        trials.push_back({{"imlk", "jnlk", "imjn"},
                          lengths,
                          {split(a, "l", "i"), split(b, "l", "j"), "mijn"},
                          has_extras});
    trials.push_back({{"iimk", "jl", "mj"}, {{'i', 3}, {'m', 5}, {'k', 2}, {'j', 4}, {'l', 3}}});
    return trials;
}

CheckOutcome check(const Catalog& catalog, Device device, const InstalledKernel& installed) {
    return runTakenTrials(trialsFor(installed, device), [&](const Trial& trial) {
        return runTrial(catalog, device, installed, trial);
    });
}

} // namespace

CheckKernel checkFor(std::string_view family) {
    for (const std::string_view name : {Family<ContractionSpec>::name,
                                        Family<GemmMultiAbdSpec>::name, Family<GemmTf32Spec>::name})
        if (family == name)
            return check;
    return nullptr;
}

} // namespace rocm_ck::host::contraction
