// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/command_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>
#include <system_error>

namespace hawser::ucm {

void check(int error, const char* what) {
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), what);
    }
}

Request& Request::resize(uint16_t size) {
    body.resize(size);
    header.in = size;
    return *this;
}

std::vector<uint8_t> Request::bytes() const {
    std::vector<uint8_t> all(sizeof(header) + body.size());
    std::memcpy(all.data(), &header, sizeof(header));
    std::copy(body.begin(), body.end(), all.begin() + sizeof(header));
    return all;
}

CommandFile::CommandFile(const std::string& path) : fd_(Fd::open(path, O_RDWR | O_NONBLOCK)) {}

int CommandFile::send(const Request& request) const {
    const auto bytes = request.bytes();
    return write(bytes.data(), bytes.size());
}

int CommandFile::write(const void* bytes, size_t length) const {
    const ssize_t written = ::write(fd(), bytes, length);
    if (written < 0) {
        return errno;
    }
    if (static_cast<size_t>(written) != length) {
        throw std::runtime_error("the kernel took " + std::to_string(written) + " bytes of " +
                                 std::to_string(length));
    }
    return 0;
}

bool CommandFile::readable(std::chrono::milliseconds timeout) const {
    return wait_readable(fd(), timeout);
}

} // namespace hawser::ucm
