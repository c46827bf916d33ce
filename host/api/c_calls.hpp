// What every exported function does: check its pointers, and turn exceptions into a status.
#pragma once

#include "base/error.hpp"

#include <rocm_ck/rocm_ck.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

struct rocm_ck_records {
    using Row = std::map<std::string_view, std::string>;
    std::vector<Row> rows;
};

namespace rocm_ck::host {

/// Sets this thread's message.
rocm_ck_status fail(rocm_ck_status status, const char* message);

template <class Body>
rocm_ck_status guarded(Body body) noexcept {
    try {
        body();
        return ROCM_CK_OK;
    } catch (const Error& error) {
        return fail(error.status(), error.what());
    } catch (const std::bad_alloc&) {
        return fail(ROCM_CK_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception& error) {
        return fail(ROCM_CK_INTERNAL_ERROR, error.what());
    } catch (...) {
        return fail(ROCM_CK_INTERNAL_ERROR, "a GPU runtime or an op family threw an exception");
    }
}

template <class T>
T* required(T* pointer, const char* name) {
    if (pointer == nullptr) [[unlikely]]
        throw Error(ROCM_CK_INVALID_ARGUMENT, name, " is null");
    return pointer;
}

/// Clears the result first, so that it is defined after a failure too.
template <class T, class Make>
rocm_ck_status produce(T* out, Make make) {
    return guarded([&] {
        *required(out, "the pointer for the result") = T{};
        *out = make();
    });
}

} // namespace rocm_ck::host
