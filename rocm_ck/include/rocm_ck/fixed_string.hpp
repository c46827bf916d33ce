// A short string that can be part of a template argument, which std::string_view cannot.
#pragma once

#include <rocm_ck/rules.hpp>

#include <compare>
#include <cstddef>
#include <string_view>

namespace rocm_ck {

template <std::size_t MaxLen>
struct FixedString {
    char data[MaxLen]{};
    int len = 0;

    constexpr FixedString() = default;

    constexpr FixedString(std::string_view text) : len(static_cast<int>(text.size())) {
        if (text.size() >= MaxLen)
            Rules{}.reject("FixedString: input exceeds capacity");
        for (std::size_t i = 0; i < text.size() && i < MaxLen; ++i)
            data[i] = text[i];
    }

    constexpr std::string_view view() const { return {data, static_cast<std::size_t>(len)}; }

    constexpr bool operator==(std::string_view other) const { return view() == other; }
    constexpr bool operator==(const FixedString& other) const { return view() == other.view(); }
    constexpr std::strong_ordering operator<=>(const FixedString& other) const {
        return view() <=> other.view();
    }
};

} // namespace rocm_ck
