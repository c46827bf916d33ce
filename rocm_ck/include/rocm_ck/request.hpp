// What a program asks the loader for: an operation, or one exact spec.
#pragma once

#include <rocm_ck/encoding.hpp>
#include <rocm_ck/family.hpp>

#include <cstdint>

namespace rocm_ck {

/// Worked out once, at compile time if possible, so that asking costs only a look-up.
template <FamilySpec Spec>
struct ROCM_CK_LAYOUT(v2) Request {
    std::uint64_t operation_key = 0;
    std::uint64_t fingerprint = 0; ///< 0 takes any kernel for the operation
    Slots slots{};                 ///< under the program's own tensor names
    Verdict words{};               ///< for the message of a miss
};

namespace detail {

/// What a spec computes, as "FAMILY: key=value, key=value". Every spec of a family has the same
/// keys.
template <FamilySpec Spec>
constexpr Verdict operationWords(Spec spec) {
    Verdict words;
    words.append(Family<Spec>::name);
    const char* separator = ": ";
    const auto say = [&](const char* key, const auto&... values) {
        words.append(separator);
        words.append(key);
        words.append("=");
        (words.append(values), ...);
        separator = ", ";
    };
    if constexpr (requires { Family<Spec>::describeOperation(spec, say); })
        Family<Spec>::describeOperation(spec, say);
    else
        Family<Spec>::fields(spec, [&]<class T>(Role role, int, const char* name, const T& field) {
            if (role == Role::How)
                return;
            if constexpr (requires { enumName(field); })
                say(name, enumName(field));
            else
                say(name, static_cast<long_index_t>(field));
        });
    return words;
}

} // namespace detail

/// Asks for the best installed kernel that computes what `spec` does.
template <FamilySpec Spec>
constexpr Request<Spec> requestLike(const Spec& spec) {
    return {operationKey(spec), 0, Family<Spec>::slots(spec), detail::operationWords(spec)};
}

/// Pins one spec.
template <FamilySpec Spec>
constexpr Request<Spec> makeRequest(const Spec& spec) {
    Request<Spec> request = requestLike(spec);
    request.fingerprint = fingerprint(spec);
    return request;
}

} // namespace rocm_ck
