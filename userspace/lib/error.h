// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Failures as exceptions.
#pragma once

#include <cerrno>
#include <exception>
#include <stdexcept>
#include <string_view>
#include <system_error>

namespace hawser {

// The machine lacks something that the job needs: a privilege, a module, a free name.
class EnvironmentError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Throws std::system_error, whose what() reads "<what>: <strerror>".
[[noreturn]] void throw_errno(std::string_view what, int error = errno);

// Passes on the result of a call that reports failure as a negative number and errno.
template <typename Result> Result check(Result result, std::string_view what) {
    if (result < 0) {
        throw_errno(what);
    }
    return result;
}

// The same for a call that reports failure as a null pointer and errno.
template <typename Object> Object* check(Object* result, std::string_view what) {
    if (result == nullptr) {
        throw_errno(what);
    }
    return result;
}

// For steps that must all be tried, whichever of them fail.
class FirstError {
public:
    template <typename Step> void attempt(Step step) {
        try {
            step();
        } catch (const std::runtime_error&) {
            if (!error_) {
                error_ = std::current_exception();
            }
        }
    }

    void throw_if_any() const {
        if (error_) {
            std::rethrow_exception(error_);
        }
    }

private:
    std::exception_ptr error_;
};

} // namespace hawser
