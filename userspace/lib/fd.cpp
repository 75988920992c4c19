// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>

#include "lib/error.h"

namespace hawser {

Fd Fd::open(const std::string& path, int flags) {
    const std::string what = "open " + path;
    return Fd(check(::open(path.c_str(), flags | O_CLOEXEC, 0644), what));
}

void Fd::reset(int fd) {
    if (fd_ >= 0) {
        ::close(fd_);
    }
    fd_ = fd;
}

void set_nonblocking(int fd) {
    const int flags = check(fcntl(fd, F_GETFL), "fcntl");
    check(fcntl(fd, F_SETFL, flags | O_NONBLOCK), "fcntl");
}

bool wait_readable(int fd, std::chrono::milliseconds timeout) {
    using std::chrono::steady_clock;
    const auto deadline = steady_clock::now() + timeout;
    for (;;) {
        pollfd entry{fd, POLLIN, 0};
        const int ready = poll(&entry, 1, static_cast<int>(std::max<long>(timeout.count(), 0)));
        if (ready >= 0 || errno != EINTR) {
            return check(ready, "poll") > 0;
        }
        timeout = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    }
}

std::string read_to_end(int fd) {
    std::string text;
    std::array<char, 4096> block{};
    for (;;) {
        const ssize_t length = read(fd, block.data(), block.size());
        if (length < 0 && errno == EINTR) {
            continue;
        }
        if (check(length, "read") == 0) {
            return text;
        }
        text.append(block.data(), static_cast<size_t>(length));
    }
}

std::string read_file(const std::string& path) {
    return read_to_end(Fd::open(path, O_RDONLY).get());
}

std::optional<std::string> try_read_file(const std::string& path) {
    const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        return std::nullopt;
    }
    try {
        return read_to_end(file.get());
    } catch (const std::system_error&) {
        return std::nullopt;
    }
}

void write_file(const std::string& path, std::string_view text) {
    const Fd file = Fd::open(path, O_WRONLY);
    const std::string what = "write " + path;
    const ssize_t written = check(write(file.get(), text.data(), text.size()), what);
    if (static_cast<size_t>(written) != text.size()) {
        throw_errno(what, EIO);
    }
}

bool path_exists(const std::string& path) {
    return access(path.c_str(), F_OK) == 0;
}

std::vector<std::string> list_directory(const std::string& path) {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> directory(opendir(path.c_str()), closedir);
    if (!directory) {
        return names;
    }
    while (const dirent* entry = readdir(directory.get())) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            names.emplace_back(name);
        }
    }
    std::sort(names.begin(), names.end());
    return names;
}

} // namespace hawser
