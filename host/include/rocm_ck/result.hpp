// How the C++ API reports failure: as a value. Only asking a failure for its value throws.
#pragma once

#include <rocm_ck/rocm_ck.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace rocm_ck {

class Failure : public std::runtime_error {
public:
    Failure(rocm_ck_status code, const std::string& message)
        : std::runtime_error(message), code_(code) {}
    rocm_ck_status code() const { return code_; }

private:
    rocm_ck_status code_;
};

class [[nodiscard]] Status {
public:
    Status() = default;
    Status(rocm_ck_status code, std::string message) : code_(code), message_(std::move(message)) {}
    /// From the result of a C call that this thread has just made.
    explicit Status(rocm_ck_status code) : code_(code) {
        if (code != ROCM_CK_OK)
            message_ = rocm_ck_last_message();
    }

    explicit operator bool() const { return code_ == ROCM_CK_OK; }
    rocm_ck_status code() const { return code_; }
    const char* reason() const { return rocm_ck_status_name(code_); }
    const std::string& message() const { return message_; }

    void orThrow() const {
        if (code_ != ROCM_CK_OK)
            throw Failure(code_, message_);
    }

private:
    rocm_ck_status code_ = ROCM_CK_OK;
    std::string message_;
};

template <class T>
class [[nodiscard]] Result : public Status {
public:
    /// `value` counts only if `code` is ROCM_CK_OK.
    Result(rocm_ck_status code, T value) : Status(code), value_(std::move(value)) {}

    const T& value() const& {
        orThrow();
        return value_;
    }
    T value() && {
        orThrow();
        return std::move(value_);
    }
    const T* operator->() const { return &value(); }

private:
    T value_;
};

} // namespace rocm_ck
