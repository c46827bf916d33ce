// What the reader asks of its process on Windows: the environment, and where its modules came from.
#ifdef _WIN32
#include "compat/caller_paths.hpp"
#include "compat/split_finder.hpp"
#include "compat/windows/wide_text.hpp"

char* secure_getenv(const char* name) {
    using namespace rocm_ck::host;
    std::wstring value(kLongestPath, L'\0');
    value.resize(::GetEnvironmentVariableW(widen(name).c_str(), value.data(), kLongestPath));
    // Never freed, like the C library's own strings. The reader asks once for each cache.
    return value.empty() ? nullptr : ::_strdup(narrow(value).c_str());
}

namespace rocm_ck::host {

std::string fromCaller(const char* path) { return narrow(widen(path, CP_ACP)); }
std::string forCaller(const std::string& path) { return narrow(widen(path), CP_ACP); }

/// As in AMD's library, the offset counts from the module's address.
std::optional<MappedFile> fileMappedAt(const void* address) {
    HMODULE module = nullptr;
    if (::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                 GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                             static_cast<const wchar_t*>(address), &module) == 0)
        return std::nullopt;
    std::wstring path(kLongestPath, L'\0');
    path.resize(::GetModuleFileNameW(module, path.data(), kLongestPath));
    return MappedFile{narrow(path), reinterpret_cast<std::uintptr_t>(address) -
                                        reinterpret_cast<std::uintptr_t>(module)};
}

} // namespace rocm_ck::host
#endif
