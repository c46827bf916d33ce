// GEMM: makeSpec() checks a Signature and an Algorithm together, and yields a GemmSpec.
#pragma once

#include <rocm_ck/arch_properties.hpp>
#include <rocm_ck/encoding.hpp>
#include <rocm_ck/ops/gemm/builder.hpp>
#include <rocm_ck/ops/gemm/family.hpp>
#include <rocm_ck/ops/gemm/types.hpp>
#include <rocm_ck/physical_tensor.hpp>
#include <rocm_ck/request.hpp>
#include <rocm_ck/resolve.hpp>

#include <string_view>

namespace rocm_ck {

consteval GemmSpec makeSpec(const Signature& signature, const GemmAlgorithm& algorithm,
                            const TargetSet& targets) {
    GemmSpec spec{};
    detail::gemm::Builder(signature, spec, Rules{}).buildSpec(algorithm, targets);
    return spec;
}

/// makeSpec() for any time: a mistake comes back as a message with the offending values.
constexpr Checked<GemmSpec> tryMakeSpec(const Signature& signature, const GemmAlgorithm& algorithm,
                                        const TargetSet& targets) {
    Checked<GemmSpec> result;
    detail::gemm::Builder(signature, result.value, Rules(result.verdict))
        .buildSpec(algorithm, targets);
    return result;
}

namespace detail::gemm {

constexpr Dim3 usualWaveTile(GemmSpec operation, GpuTarget target) {
    operation.wave_tile = {16, 16, 128};
    if (usesScaledMfma(operation, target))
        return operation.wave_tile;
    return nativeWaveTile(operation.lhs().dtype, target).value_or(Dim3{16, 16, 16});
}

} // namespace detail::gemm

/// A modest, fully padded Algorithm that takes any problem. If the target cannot compute the
/// Signature at all, makeSpec() says why.
constexpr GemmAlgorithm defaultAlgorithm(const Signature& signature, GpuTarget target) {
    GemmSpec operation{};
    Verdict left_to_make_spec;
    detail::gemm::Builder(signature, operation, Rules(left_to_make_spec)).buildOperation();
    const DataType lhs = operation.lhs().dtype;
    const Dim3 wave_tile = detail::gemm::usualWaveTile(operation, target);
    // Rows of 64 bytes keep global loads efficient.
    const int row_elements = dataTypeBits(lhs) > 0 ? 512 / dataTypeBits(lhs) : 32;
    return {.block_tile = {64, 64, row_elements > wave_tile.k ? row_elements : wave_tile.k},
            .block_waves = {2, 2, 1},
            .wave_tile = wave_tile,
            .pipeline = Pipeline::V3,
            .pad_m = true,
            .pad_n = true,
            .pad_k = true};
}

/// Which tensors the program has rearranged. A request finds only kernels that expect just that.
struct GemmPreshuffled {
    bool weights = false;
    bool scales = false;
};

namespace detail::gemm {

constexpr Request<GemmSpec> requestFor(const Signature& signature, GemmPreshuffled preshuffled,
                                       Rules rules) {
    GemmSpec operation{};
    if (!Builder(signature, operation, rules).buildOperation())
        return {};
    operation.pipeline = preshuffled.weights ? Pipeline::Preshuffle : Pipeline::V1;
    operation.preshuffle_scales = preshuffled.scales;
    return requestLike(operation);
}

} // namespace detail::gemm

/// Asks for the best installed kernel that computes `signature`.
consteval Request<GemmSpec> makeRequest(const Signature& signature,
                                        GemmPreshuffled preshuffled = {}) {
    return detail::gemm::requestFor(signature, preshuffled, Rules{});
}

constexpr Checked<Request<GemmSpec>> tryMakeRequest(const Signature& signature,
                                                    GemmPreshuffled preshuffled = {}) {
    Checked<Request<GemmSpec>> result;
    result.value = detail::gemm::requestFor(signature, preshuffled, Rules(result.verdict));
    return result;
}

/// A GEMM to build. Leave out the wave tile to get each target's native one, or the whole
/// algorithm to get each target's default.
struct GemmVariant {
    using SpecType = GemmSpec;

    std::string_view name;
    Signature signature;
    GemmAlgorithm algorithm = {};
    TargetSet targets = TargetSet::anywhere();

    constexpr bool specFor(GpuTarget target, GemmSpec& spec, Rules rules) const {
        GemmAlgorithm chosen = algorithm;
        if (algorithm.block_tile == Dim3{})
            chosen = defaultAlgorithm(signature, target);
        else if (algorithm.wave_tile == Dim3{})
            chosen.wave_tile = defaultAlgorithm(signature, target).wave_tile;
        return detail::gemm::Builder(signature, spec, rules).buildSpec(chosen, target);
    }
};

} // namespace rocm_ck
