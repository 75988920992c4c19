// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The connection over which hosts or ranks direct each other, in lines of words.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/address.h"
#include "lib/fd.h"

namespace hawser::group {

inline constexpr uint16_t default_control_port = 20199;
inline constexpr std::chrono::seconds dial_patience(15);

using Words = std::vector<std::string>;

// The value of --serve or --connect. Throws std::invalid_argument.
Address parse_host(const std::string& text);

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

    // Whether receive() has something to read within `timeout`.
    bool ready(std::chrono::milliseconds timeout) const;

    // Nothing once the other end has closed. Throws EnvironmentError for an overlong line, or if
    // the time runs out.
    std::optional<Words> receive(std::chrono::milliseconds timeout);

private:
    Fd socket_;
    std::string unread_;
};

} // namespace hawser::group
