// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A forked helper process and the messages that pass between it and its parent.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "lib/fd.h"

namespace hawser {

// One end of a socket that keeps message boundaries.
class Link {
public:
    static constexpr size_t longest_message = 4096;

    explicit Link(Fd socket) : socket_(std::move(socket)) {}

    int fd() const { return socket_.get(); }
    void close() { socket_.reset(); }

    // Looks like close() to the other end, whose messages can still be read.
    void stop_sending() const;

    // The message is not empty. It is cut if too long, and dropped if the other end has closed.
    void send(std::string_view message) const;

    // Blocks. Empty once the other end has closed.
    std::optional<std::string> receive() const;

private:
    Fd socket_;
};

// The child shares no descriptor with its parent but the link, and has a session of its own. So a
// terminal's signals miss it, and if it sticks in the kernel it keeps nobody's pipe open. It should
// return when the link closes, which also happens when the parent dies.
class Child {
public:
    // Call with no other thread running. The child exits with 1 if `body` throws, else with 0.
    Child(std::string name, const std::function<void(const Link&)>& body);

    const std::string& name() const { return name_; }
    pid_t pid() const { return pid_; }
    Link& link() { return link_; }

    // The status as waitpid() gives it, once the child has ended. Never blocks.
    std::optional<int> status();

    void kill();

private:
    std::string name_;
    pid_t pid_ = 0;
    Link link_{Fd()};
    std::optional<int> status_;
};

} // namespace hawser
