// The named fields from which a request is made at run time, as C and Python make them.
#pragma once

#include <rocm_ck/family.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace rocm_ck {

/// A family asks for each field that it knows, with its default.
class RequestFields {
public:
    /// Receives each field that is asked for. `choices` is empty for a number.
    using Listener = void (*)(void* context, const char* name, const char* fallback,
                              const char* choices);

    /// `given` is null, or "name=value" texts that end with a null.
    RequestFields(const char* const* given, Rules rules, Listener listener = nullptr,
                  void* context = nullptr)
        : given_(given), rules_(rules), listener_(listener), context_(context) {}

    /// An enum by its enumerator's name in any case, a bool as 0, 1, false or true, or a count.
    template <class T>
    T get(const char* name, T fallback) {
        if (listener_ != nullptr) {
            Verdict shown;
            shown.append(fallback);
            listener_(context_, name, shown.message().data(), choicesOf<T>().message().data());
        }
        if (const char* text = find(name))
            parse(name, text, fallback);
        return fallback;
    }

    /// Up to `Most` enumerators, separated by commas or spaces. Returns their number.
    template <class T, std::size_t Most>
    std::size_t getList(const char* name, std::array<T, Most>& values) {
        if (listener_ != nullptr)
            listener_(context_, name, "", choicesOf<T>().message().data());
        const char* text = find(name);
        std::size_t count = 0;
        for (std::string_view rest = text != nullptr ? text : ""; !rest.empty();) {
            const std::string_view word = rest.substr(0, rest.find_first_of(", "));
            rest.remove_prefix(word.empty() ? 1 : word.size());
            if (!word.empty() && count == Most)
                sound_ = rules_.reject("a field lists too many values", name, " takes ", Most);
            else if (!word.empty())
                parse(name, word, values[count++]);
        }
        return count;
    }

    /// Any text, which lives as long as the given fields.
    std::string_view getText(const char* name, const char* fallback) {
        if (listener_ != nullptr)
            listener_(context_, name, fallback, "");
        const char* text = find(name);
        return text != nullptr ? text : fallback;
    }

    /// Whether every given field was asked for, and understood.
    bool finish() const {
        for (std::size_t i = 0; sound_ && given_ != nullptr && given_[i] != nullptr; ++i)
            if (i >= kMostFields || (used_ >> i & 1) == 0)
                return rules_.reject("a field is unknown, repeated, or not NAME=VALUE", "'",
                                     given_[i], "'");
        return sound_;
    }

    static bool isSameWord(std::string_view a, std::string_view b) {
        const auto lower = [](char letter) {
            return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
        };
        bool same = a.size() == b.size();
        for (std::size_t i = 0; same && i < a.size(); ++i)
            same = lower(a[i]) == lower(b[i]);
        return same;
    }

    template <class Enum>
    static bool findEnumerator(std::string_view text, Enum& value) {
        for (int i = 0; detail::isDeclared(static_cast<Enum>(i)); ++i)
            if (isSameWord(text, enumName(static_cast<Enum>(i)))) {
                value = static_cast<Enum>(i);
                return true;
            }
        return false;
    }

private:
    static constexpr std::size_t kMostFields = 64;

    const char* find(std::string_view name) {
        for (std::size_t i = 0; i < kMostFields && given_ != nullptr && given_[i] != nullptr; ++i)
            if (const std::string_view field = given_[i];
                field.starts_with(name) && given_[i][name.size()] == '=') {
                used_ |= std::uint64_t{1} << i;
                return given_[i] + name.size() + 1;
            }
        return nullptr;
    }

    template <class T>
    static Verdict choicesOf() {
        Verdict choices;
        if constexpr (std::is_enum_v<T>)
            for (int i = 0; detail::isDeclared(static_cast<T>(i)); ++i) {
                choices.append(i > 0 ? " " : "");
                choices.append(static_cast<T>(i));
            }
        else if constexpr (std::is_same_v<T, bool>)
            choices.append("0 1");
        return choices;
    }

    template <class T>
    void parse(const char* name, std::string_view text, T& value) {
        bool understood = false;
        if constexpr (std::is_enum_v<T>) {
            understood = findEnumerator(text, value);
        } else if constexpr (std::is_same_v<T, bool>) {
            value = text == "1" || isSameWord(text, "true");
            understood = value || text == "0" || isSameWord(text, "false");
        } else {
            long_index_t number = 0;
            understood = !text.empty() && text.size() <= 10 &&
                         text.find_first_not_of("0123456789") == text.npos;
            for (const char digit : understood ? text : "")
                number = 10 * number + (digit - '0');
            value = static_cast<T>(number);
            understood &= static_cast<long_index_t>(value) == number;
        }
        if (!understood) {
            const Verdict choices = choicesOf<T>();
            sound_ = rules_.reject("a field has a value that it does not take", name, "=", text,
                                   "; it takes ", choices ? "a count" : choices.message());
        }
    }

    const char* const* given_;
    Rules rules_;
    Listener listener_;
    void* context_;
    std::uint64_t used_ = 0;
    bool sound_ = true;
};

} // namespace rocm_ck
