// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What rdma_ucm and ib_ucm have in common: a command is one write() of a header and a body.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "lib/fd.h"

namespace hawser::ucm {

// Throws std::system_error if `error` is not 0.
void check(int error, const char* what = "connection manager command");

template <typename T> struct [[nodiscard]] Reply {
    int error = 0;
    T body{};

    [[nodiscard]] T value() const {
        check(error);
        return body;
    }
};

struct Header {
    uint32_t cmd;
    uint16_t in;
    uint16_t out;
};

// One write. The fields start out consistent; change them to make a short or malformed form.
struct Request {
    template <typename Body>
    Request(uint32_t command, const Body& fields, uint16_t reply_size = 0)
        : header{command, sizeof(Body), reply_size}, body(sizeof(Body)) {
        std::memcpy(body.data(), &fields, sizeof(Body));
    }

    // Cuts or zero-extends the body, and sets `in` to match.
    Request& resize(uint16_t size);
    // The header, then the body.
    [[nodiscard]] std::vector<uint8_t> bytes() const;

    Header header;
    std::vector<uint8_t> body;
};

// A pointer, as commands carry it.
inline uint64_t user_pointer(const void* pointer) {
    return reinterpret_cast<uintptr_t>(pointer);
}

// An open file, non-blocking. Threads may share it. A command returns 0 or its errno.
class CommandFile {
public:
    explicit CommandFile(const std::string& path);
    CommandFile(const CommandFile&) = delete;
    CommandFile& operator=(const CommandFile&) = delete;

    [[nodiscard]] int fd() const { return fd_.get(); }
    // Closes the file early, which destroys its ids.
    void close() { fd_.reset(); }

    [[nodiscard]] int send(const Request& request) const;
    [[nodiscard]] int write(const void* bytes, size_t length) const;

    // Sends a command whose `response` field is to point at a reply of type T.
    template <typename T, typename Body> Reply<T> call(uint32_t command, Body body) const {
        Reply<T> reply;
        body.response = user_pointer(&reply.body);
        reply.error = send({command, body, sizeof(T)});
        return reply;
    }

    [[nodiscard]] bool readable(std::chrono::milliseconds timeout = {}) const;

private:
    Fd fd_;
};

} // namespace hawser::ucm
