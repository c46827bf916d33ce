// How one body of rules serves both compile time and run time.
//
// A rule is `if (broken) return rules.reject("text", values...);`. With throwing Rules, constant
// evaluation stops there and the compiler's call notes show the text. With recording Rules, the
// text and the values end up in a Verdict.
#pragma once

#include <rocm_ck/index_t.hpp>
#include <rocm_ck/platform.hpp>

#include <array>
#include <string_view>
#include <type_traits>

namespace rocm_ck {

/// Yes, or no with a sentence that gives the rule and the offending values. Never allocates.
class Verdict {
public:
    constexpr explicit operator bool() const { return length_ == 0; }
    /// Empty for yes. Null-terminated, and valid as long as this object.
    constexpr std::string_view message() const { return {text_.data(), length_}; }

    constexpr void append(std::string_view text) {
        for (const char letter : text)
            if (length_ + 1 < text_.size())
                text_[length_++] = letter;
    }

    /// Other types take part by providing `describe(Verdict&, T)` in their namespace.
    template <class T>
        requires(!std::is_convertible_v<T, std::string_view>)
    constexpr void append(const T& value) {
        if constexpr (std::is_integral_v<T>)
            appendNumber(static_cast<long_index_t>(value));
        else
            describe(*this, value);
    }

private:
    constexpr void appendNumber(long_index_t value) {
        if (value < 0)
            append("-");
        if (value / 10 != 0)
            appendNumber(value < 0 ? -(value / 10) : value / 10);
        const auto digit = static_cast<std::size_t>(value < 0 ? -(value % 10) : value % 10);
        append(std::string_view("0123456789").substr(digit, 1));
    }

    std::size_t length_ = 0;
    std::array<char, 248> text_{};
};

/// A value, or the reason why there is none.
template <class T>
struct Checked {
    T value{};
    Verdict verdict{};

    constexpr explicit operator bool() const { return static_cast<bool>(verdict); }
    constexpr std::string_view message() const { return verdict.message(); }
};

class Rules {
public:
    /// Throws the text of the first broken rule, as a `const char*`.
    constexpr Rules() = default;
    /// Records the first broken rule in `verdict`.
    constexpr explicit Rules(Verdict& verdict) : verdict_(&verdict) {}

    /// Returns false, so that a checking function can return its result.
    template <class... Values>
    ROCM_CK_COLD constexpr bool reject(const char* rule, const Values&... values) const {
        if (verdict_ == nullptr)
            throw rule;
        if (!*verdict_)
            return false;
        verdict_->append(rule);
        if constexpr (sizeof...(values) > 0) {
            verdict_->append(" (");
            (verdict_->append(values), ...);
            verdict_->append(")");
        }
        return false;
    }

private:
    Verdict* verdict_ = nullptr;
};

} // namespace rocm_ck
