// A library that was opened with dlopen. It is never closed.
#pragma once

#include "base/error.hpp"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <string_view>

namespace rocm_ck::host {

struct SharedLibrary {
    void* handle = nullptr;
    std::string path;
    std::string_view kind; ///< for messages, such as "a HIP runtime"

    /// Takes over the result of dlopen(`asked_for`).
    void adopt(void* opened, const std::string& asked_for, std::string_view what) {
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
};

} // namespace rocm_ck::host
