// Failures travel as exceptions inside the host code. Each C API turns them into its own codes.
#pragma once

#include "base/text.hpp"

#include <rocm_ck/status.h>

#include <stdexcept>
#include <string>

namespace rocm_ck::host {

class Error : public std::runtime_error {
public:
    template <class... Pieces>
    explicit Error(rocm_ck_status status, const Pieces&... pieces)
        : std::runtime_error(printable(cat(pieces...))), status_(status) {}

    rocm_ck_status status() const { return status_; }

private:
    rocm_ck_status status_;
};

/// Bytes that break their format. Whoever knows which file they came from adds its name.
class Malformed : public Error {
public:
    template <class... Pieces>
    explicit Malformed(const Pieces&... pieces) : Error(ROCM_CK_INVALID_CODE_OBJECT, pieces...) {}
};

/// Runs `read`, and says what was being read if the bytes turn out malformed.
template <class Read>
decltype(auto) reading(std::string_view subject, Read&& read) {
    try {
        return read();
    } catch (const Malformed& error) {
        throw Error(error.status(), subject, ": ", error.what());
    }
}

} // namespace rocm_ck::host
