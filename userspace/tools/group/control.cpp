// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/group/control.h"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "lib/error.h"
#include "lib/text.h"
#include "tools/group/interrupt.h"

namespace hawser::group {
namespace {

constexpr size_t longest_line = 1024;
constexpr std::chrono::milliseconds redial_pause(200);
constexpr timeval connect_timeout{2, 0};

Fd tcp_socket(const Address& address) {
    Fd tcp(check(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
    const int on = 1;
    check(setsockopt(tcp.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)), "setsockopt");
    check(setsockopt(tcp.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on)), "setsockopt");
    check(setsockopt(tcp.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "setsockopt");
    return tcp;
}

} // namespace

Address parse_host(const std::string& text) {
    const Address address(text);
    if (std::ranges::all_of(address.bytes(), [](uint8_t byte) { return byte == 0; })) {
        throw std::invalid_argument("name one address, not the wildcard");
    }
    return address;
}

std::pair<Control, Control> Control::pair() {
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    return {Control(Fd(ends[0])), Control(Fd(ends[1]))};
}

Control Control::accept(const Address& address) {
    const Fd listener = tcp_socket(address);
    const std::string what = "listen on " + address.to_string();
    check(bind(listener.get(), address.get(), address.size()), what);
    check(listen(listener.get(), 1), what);
    fmt::print(stderr, "Waiting for a client on {}\n", address.to_string());
    while (!await_readable(listener.get(), std::chrono::hours(1))) {
    }
    return Control(Fd(check(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), what)));
}

Control Control::dial(const Address& address, std::chrono::milliseconds patience) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (;;) {
        Fd tcp = tcp_socket(address);
        check(setsockopt(tcp.get(), SOL_SOCKET, SO_SNDTIMEO, &connect_timeout, sizeof(timeval)),
              "setsockopt");
        if (connect(tcp.get(), address.get(), address.size()) == 0) {
            return Control(std::move(tcp));
        }
        const int error = errno == EINPROGRESS ? ETIMEDOUT : errno;
        if (std::chrono::steady_clock::now() >= deadline) {
            throw_errno("reach hawser --serve at " + address.to_string(), error);
        }
        await_readable(-1, redial_pause);
    }
}

Address Control::local_address() const {
    sockaddr_storage storage{};
    socklen_t size = sizeof(storage);
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    check(getsockname(fd(), address, &size), "getsockname");
    return Address(address).with_port(0);
}

void Control::send(const std::string& line) const {
    const std::string text = line.substr(0, longest_line - 1) + "\n";
    const ssize_t sent = TEMP_FAILURE_RETRY(::send(fd(), text.data(), text.size(), MSG_NOSIGNAL));
    if (sent != static_cast<ssize_t>(text.size())) {
        const int error = sent < 0 ? errno : EIO;
        check_interrupt();
        throw_errno("write to the control connection", error);
    }
}

bool Control::ready(std::chrono::milliseconds timeout) const {
    return unread_.find('\n') != std::string::npos || await_readable(fd(), timeout);
}

std::optional<Words> Control::receive(std::chrono::milliseconds timeout) {
    size_t end = 0;
    while ((end = unread_.find('\n')) == std::string::npos) {
        if (unread_.size() >= longest_line) {
            throw EnvironmentError("the other end sent an overlong line");
        }
        if (!await_readable(fd(), timeout)) {
            throw EnvironmentError("the other end does not answer");
        }
        std::array<char, longest_line> block{};
        const ssize_t length = TEMP_FAILURE_RETRY(recv(fd(), block.data(), block.size(), 0));
        if (length == 0 || (length < 0 && errno == ECONNRESET)) {
            return std::nullopt;
        }
        unread_.append(block.data(), check(length, "read the control connection"));
    }
    Words words = split(unread_.substr(0, end), ' ');
    unread_.erase(0, end + 1);
    return words;
}

} // namespace hawser::group
