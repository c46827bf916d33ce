// A library that was opened with dlopen. It is never closed.
#pragma once

#include "base/error.hpp"
#include "base/unwinder.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

namespace rocm_ck::host {

struct SharedLibrary {
    void* handle = nullptr;
    std::string path;
    std::string_view kind; ///< for messages, such as "a HIP runtime"

    /// Takes over the result of dlopen(`asked_for`).
    void adopt(void* opened, const std::string& asked_for, std::string_view what) {
        prepareForForeignExceptions();
        link_map* map = nullptr;
        handle = opened;
        path = ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name
                                                                                : asked_for;
        kind = what;
    }

    template <class Function>
    bool find(const char* name, Function*& function) const {
        function = reinterpret_cast<Function*>(::dlsym(handle, name));
        return function != nullptr;
    }

    template <class Function>
    void require(const char* name, Function*& function) const {
        if (!find(name, function))
            throw Error(ROCM_CK_NO_RUNTIME, path, " is not ", kind, ": it lacks ", name);
    }

    /// For a function that returns 0 on success. The values must have its parameters' exact types.
    template <class... Values>
    void call(const char* name, Values... values) const {
        int (*function)(Values...) = nullptr;
        require(name, function);
        if (const int status = function(values...); status != 0)
            throw Error(ROCM_CK_RUNTIME_ERROR, name, " failed with error ", status, " in ", path);
    }
};

/// dlerror() tells its errno only in words.
inline bool failedWith(std::string_view cause, int number) {
    return cause.ends_with(std::generic_category().message(number));
}

/// Throws ROCM_CK_IO_ERROR if dlopen failed for a reason that says nothing of what is installed.
inline void requireTrueFailure(std::string_view cause) {
    for (const int number : {EMFILE, ENFILE, EIO, ENOMEM})
        if (failedWith(cause, number))
            throw Error(ROCM_CK_IO_ERROR, cause);
}

} // namespace rocm_ck::host
