// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The server's side of the control connection, and the client's handle on it. On one host the
// server is a thread, and the code is the same.
#pragma once

#include "tools/bench/acceptor.h"
#include "tools/bench/stacks.h"
#include "tools/bench/statistics.h"
#include "tools/group/control.h"

namespace hawser::bench {

using group::Control;
using group::Words;

inline constexpr uint32_t most_ports = 100;

// Obeys one client until it hangs up. A bad order is refused and then thrown. The RDMA ports
// begin at that of `address`.
void serve(Control& control, const Address& address, const StackSwitch& stacks);

// Whatever the server refuses throws EnvironmentError.
class Server {
public:
    // `patience` is how long an order may take beyond the waiting that it asks for.
    Server(Control control, std::chrono::milliseconds patience);

    Stack stack() const { return stack_; }
    const std::string& kernel() const { return kernel_; }

    void load(Stack stack);

    // These stand for the calls of an Acceptor.
    void listen(uint32_t ports, uint32_t backlog, uint32_t count, bool qps);
    void start(std::chrono::milliseconds delay = {});
    bool await(uint32_t outcomes, uint32_t closed, std::chrono::milliseconds timeout);
    Seen seen();
    void stop();

    // These stand for a Gauge. The client can wait for its own machine between the last two.
    void begin_gauge();
    void ask_usage(std::chrono::milliseconds quiet);
    Usage usage();

private:
    Words order(const std::string& line, size_t words, std::chrono::milliseconds wait = {});
    Words answer(size_t words, std::chrono::milliseconds wait);

    Control control_;
    std::chrono::milliseconds patience_;
    std::chrono::milliseconds quiet_{};
    Stack stack_;
    std::string kernel_;
};

} // namespace hawser::bench
