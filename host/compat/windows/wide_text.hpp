// Between the bytes of a code page and the UTF-16 that Windows takes.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

namespace rocm_ck::host {

inline std::wstring widen(std::string_view text, UINT code_page = CP_UTF8) {
    const int size = static_cast<int>(text.size());
    std::wstring wide(text.size(), L'\0');
    wide.resize(::MultiByteToWideChar(code_page, 0, text.data(), size, wide.data(), size));
    return wide;
}

inline std::string narrow(std::wstring_view wide, UINT code_page = CP_UTF8) {
    constexpr int kMostBytesEach = 4;
    const int size = static_cast<int>(wide.size());
    std::string text(wide.size() * kMostBytesEach, '\0');
    text.resize(::WideCharToMultiByte(code_page, 0, wide.data(), size, text.data(),
                                      size * kMostBytesEach, nullptr, nullptr));
    return text;
}

/// With \\?\ in front, a path may have this many characters.
inline constexpr DWORD kLongestPath = 32768;

} // namespace rocm_ck::host
