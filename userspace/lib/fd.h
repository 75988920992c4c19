// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// File descriptors and whole small files. Failures throw std::system_error.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hawser {

// Owns one file descriptor.
class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        reset(other.release());
        return *this;
    }
    ~Fd() { reset(); }

    // Adds O_CLOEXEC to the flags.
    static Fd open(const std::string& path, int flags);

    int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }
    int release() { return std::exchange(fd_, -1); }
    void reset(int fd = -1);

private:
    int fd_ = -1;
};

void set_nonblocking(int fd);

// False if the time ran out first. A hang-up counts as readable.
bool wait_readable(int fd, std::chrono::milliseconds timeout);

std::string read_to_end(int fd);
std::string read_file(const std::string& path);

// Empty if the file cannot be opened or read, as when a /proc entry goes away.
std::optional<std::string> try_read_file(const std::string& path);

// Writes to an existing file with one call, as sysfs and /proc expect.
void write_file(const std::string& path, std::string_view text);

bool path_exists(const std::string& path);

// The sorted names in a directory; none if it cannot be opened.
std::vector<std::string> list_directory(const std::string& path);

} // namespace hawser
