// What a program asks the loader for: an operation, or one exact spec.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/family.hpp>

#include <cstdint>

namespace rocm_ck {

/// Worked out once, at compile time if possible, so that asking costs only a look-up.
template <FamilySpec Spec>
struct Request {
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0; ///< 0 takes any kernel for the operation
    Slots slots{};                 ///< under the program's own tensor names
};

/// Pins one spec.
template <FamilySpec Spec>
constexpr Request<Spec> makeRequest(const Spec& spec) {
    return {operationKey(spec), fingerprint(spec), Family<Spec>::slots(spec)};
}

} // namespace rocm_ck
