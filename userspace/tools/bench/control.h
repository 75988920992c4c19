// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The connection over which the client directs the server: lines of words, each with one answer.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/address.h"
#include "lib/fd.h"

namespace hawser::bench {

inline constexpr uint16_t default_control_port = 20199;

using Words = std::vector<std::string>;

// Every wait can throw Interrupted.
class Control {
public:
    explicit Control(Fd socket) : socket_(std::move(socket)) {}

    static std::pair<Control, Control> pair();

    // Listens on that address alone, until one client has come.
    static Control accept(const Address& address);

    // Keeps trying for `patience`, since the server may be starting.
    static Control dial(const Address& address, std::chrono::milliseconds patience);

    Address local_address() const;
    int fd() const { return socket_.get(); }

    void send(const std::string& line) const;

    // Nothing once the other end has closed. Throws EnvironmentError for an overlong line, or if
    // the time runs out.
    std::optional<Words> receive(std::chrono::milliseconds timeout);

private:
    Fd socket_;
    std::string unread_;
};

} // namespace hawser::bench
