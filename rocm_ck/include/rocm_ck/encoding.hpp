// A spec's identity: its canonical encoding, and hashes of it.
//
// The encoding is a version byte, then a tag byte and a LEB128 value for each field that is not
// zero, by ascending tag. So a new field changes nothing for specs that leave it at zero.
#pragma once

#include <rocm_ck/family.hpp>
#include <rocm_ck/rules.hpp>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

namespace rocm_ck {

inline constexpr std::uint8_t kEncodingVersion = 1;
inline constexpr std::size_t kMaxFieldTags = 96;

struct EncodedSpec {
    std::size_t size = 0;
    std::array<std::uint8_t, 1 + 6 * kMaxFieldTags> data{};

    constexpr std::span<const std::uint8_t> bytes() const { return {data.data(), size}; }
    constexpr bool operator==(const EncodedSpec&) const = default;
};

namespace detail {

using FieldValues = std::array<std::uint32_t, kMaxFieldTags>;

constexpr EncodedSpec encodeValues(const FieldValues& values) {
    EncodedSpec encoded;
    encoded.data[encoded.size++] = kEncodingVersion;
    for (std::size_t tag = 0; tag < values.size(); ++tag) {
        if (values[tag] != 0)
            encoded.data[encoded.size++] = static_cast<std::uint8_t>(tag);
        for (std::uint32_t rest = values[tag]; rest != 0; rest >>= 7)
            encoded.data[encoded.size++] =
                static_cast<std::uint8_t>(rest < 0x80 ? rest : rest | 0x80);
    }
    return encoded;
}

/// Encodes the fields of every role but one.
template <FamilySpec Spec>
constexpr EncodedSpec encodeWithout(Role left_out, Spec spec) {
    FieldValues values{};
    Family<Spec>::fields(spec, [&](Role role, int tag, const char*, const auto& field) {
        static_assert(sizeof(field) <= sizeof(std::uint32_t), "a field has at most 32 bits");
        if (role != left_out)
            at(values, tag) = static_cast<std::uint32_t>(field);
    });
    return encodeValues(values);
}

constexpr bool decodeValues(std::span<const std::uint8_t> bytes, FieldValues& values, Rules rules) {
    if (bytes.empty() || bytes[0] != kEncodingVersion)
        return rules.reject("the spec has an unknown encoding version",
                            bytes.empty() ? 0 : bytes[0], "; this build reads ", kEncodingVersion);
    for (std::size_t next = 1; next < bytes.size();) {
        const std::size_t tag = bytes[next++];
        if (tag >= values.size())
            return rules.reject("the spec has a field that this build does not know", "tag ", tag);
        for (unsigned shift = 0;; shift += 7) {
            if (next == bytes.size() || shift > 28)
                return rules.reject("the spec's encoding is malformed", "tag ", tag);
            values[tag] |= (bytes[next] & 0x7fU) << shift;
            if (bytes[next++] < 0x80)
                break;
        }
    }
    return true;
}

/// FNV-1a with a final mix, so that every bit of the result depends on the last byte. Never 0.
constexpr std::uint64_t hashOf(std::string_view family, const EncodedSpec& encoded) {
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const char letter : family)
        hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
    for (const std::uint8_t byte : encoded.bytes())
        hash = (hash ^ byte) * 0x100000001b3;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
    return hash != 0 ? hash : 1;
}

} // namespace detail

/// Leaves out tensor names, which are not identity.
template <FamilySpec Spec>
constexpr EncodedSpec encodeSpec(const Spec& spec) {
    return detail::encodeWithout(Role::Implied, spec);
}

/// Refuses what a newer schema wrote, and any bytes that encodeSpec() would not produce.
template <FamilySpec Spec>
constexpr Checked<Spec> decodeSpec(std::span<const std::uint8_t> bytes) {
    Checked<Spec> result;
    const Rules rules(result.verdict);
    detail::FieldValues values{};
    if (!detail::decodeValues(bytes, values, rules))
        return result;
    Family<Spec>::fields(
        result.value, [&]<class T>(Role role, int tag, const char* name, T& field) {
            if (role == Role::Implied)
                return;
            field = static_cast<T>(detail::at(values, tag));
            if constexpr (std::is_enum_v<T>)
                if (!detail::isDeclared(field))
                    rules.reject("the spec has a value that this build does not know", name, " ",
                                 detail::at(values, tag));
        });
    if constexpr (requires { Family<Spec>::nameTensors(result.value); })
        Family<Spec>::nameTensors(result.value);

    const EncodedSpec again = encodeSpec(result.value);
    bool same = again.size == bytes.size();
    for (std::size_t i = 0; same && i < again.size; ++i)
        same = again.data[i] == bytes[i];
    if (!same)
        rules.reject("the spec has a field that this build does not know, or is not canonical");
    return result;
}

/// Equal exactly for specs that differ at most in tensor names.
template <FamilySpec Spec>
constexpr std::uint64_t fingerprint(const Spec& spec) {
    return detail::hashOf(Family<Spec>::name, encodeSpec(spec));
}

/// Equal for specs that compute the same thing from the same bytes, however they do it.
template <FamilySpec Spec>
constexpr std::uint64_t operationKey(const Spec& spec) {
    return detail::hashOf(Family<Spec>::name, detail::encodeWithout(Role::How, spec));
}

} // namespace rocm_ck
