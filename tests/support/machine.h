// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What tests ask of the guest that they run in.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <string_view>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/units.h"

namespace hawser {

// Throws std::system_error if the module is loaded and cannot go.
inline void unload_module(const std::string& name) {
    if (path_exists("/sys/module/" + name)) {
        check(syscall(SYS_delete_module, name.c_str(), O_NONBLOCK), "unload " + name);
    }
}

// This changes the calling thread alone, unlike the C library's wrapper.
inline void become_nobody() {
    constexpr uid_t nobody = 65534;
    check(syscall(SYS_setresuid, nobody, nobody, nobody), "setresuid");
}

inline bool on_debug_kernel() {
    const char* kernel = std::getenv("HAWSER_KERNEL");
    return kernel != nullptr && std::string_view(kernel).ends_with("debug");
}

// The environment variable `name`. Throws std::invalid_argument if it is set and is no such count.
inline uint32_t number_setting(const char* name, uint32_t otherwise, uint32_t least = 0) {
    const char* text = std::getenv(name);
    return text != nullptr ? parse_count(text, least, INT32_MAX) : otherwise;
}

} // namespace hawser
