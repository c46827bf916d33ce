// What the families that are bound by memory bandwidth share: how their specs and requests are
// made. Each Signature names its Spec and its Algorithm, and each Family has a `build`.
#pragma once

#include <rocm_ck/declared_family.hpp>
#include <rocm_ck/request.hpp>
#include <rocm_ck/request_fields.hpp>

#include <bit>

namespace rocm_ck {
namespace detail::streaming {

template <class T>
concept AnySignature = requires(const T& signature, const typename T::Algorithm& algorithm) {
    Family<typename T::Spec>::build(signature, algorithm);
};

inline constexpr int kVectorBytes = 16;
inline constexpr int kMaxVectors = 8;

constexpr int bytesOf(DataType dtype) { return dataTypeBits(dtype) / 8; }
constexpr int vectorWidth(DataType dtype) { return kVectorBytes / bytesOf(dtype); }

constexpr bool isWideFloat(DataType dtype) {
    return dtype == DataType::FP32 || dtype == DataType::FP16 || dtype == DataType::BF16;
}

constexpr bool isPowerOfTwo(int value, int least, int most) {
    return value >= least && value <= most && std::has_single_bit(static_cast<unsigned>(value));
}

constexpr bool checkWideFloat(DataType dtype, Rules rules) {
    return isWideFloat(dtype) || rules.reject("dtype must be FP16, BF16 or FP32", dtype);
}

template <class Enum>
constexpr bool checkOp(Enum op, Rules rules) {
    return isDeclared(op) || rules.reject("op is out of range", static_cast<int>(op));
}

constexpr bool checkWorkgroup(int workgroup_size, int vectors, Rules rules) {
    if (!isPowerOfTwo(workgroup_size, 64, kMaxWorkgroupSize))
        return rules.reject("workgroup_size must be a power of two from 64 to 1024",
                            workgroup_size);
    return (vectors >= 1 && vectors <= kMaxVectors) ||
           rules.reject("vectors must be from 1 to 8", vectors);
}

constexpr LaunchPlan onePass(long_index_t workgroups) {
    return {workgroups > 0 ? 1 : 0, {GridDim{static_cast<unsigned>(workgroups)}, GridDim{}}, 0};
}

} // namespace detail::streaming

/// These specs are valid on every target or on none.
template <detail::streaming::AnySignature What>
consteval typename What::Spec makeSpec(const What& signature,
                                       const typename What::Algorithm& algorithm = {}) {
    const auto spec = Family<typename What::Spec>::build(signature, algorithm);
    Family<typename What::Spec>::check(spec, GpuTarget::cpu, Rules{});
    return spec;
}

template <detail::streaming::AnySignature What>
constexpr Checked<typename What::Spec> tryMakeSpec(const What& signature,
                                                   const typename What::Algorithm& algorithm = {}) {
    const auto spec = Family<typename What::Spec>::build(signature, algorithm);
    return {spec, checkSpec(spec, GpuTarget::cpu)};
}

template <detail::streaming::AnySignature What>
constexpr Checked<Request<typename What::Spec>> tryMakeRequest(const What& signature) {
    const auto made = tryMakeSpec(signature);
    if (!made)
        return {{}, made.verdict};
    return {requestLike(made.value), {}};
}

/// Asks for the best installed kernel that computes `signature`.
template <detail::streaming::AnySignature What>
consteval Request<typename What::Spec> makeRequest(const What& signature) {
    const auto spec = Family<typename What::Spec>::build(signature, {});
    Family<typename What::Spec>::check(spec, GpuTarget::cpu, Rules{});
    return tryMakeRequest(signature).value;
}

} // namespace rocm_ck
