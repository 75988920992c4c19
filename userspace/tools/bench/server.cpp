// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/server.h"

#include <fmt/core.h>

#include "lib/error.h"
#include "lib/text.h"
#include "lib/units.h"
#include "tools/bench/gauge.h"

namespace hawser::bench {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view protocol = "hawser-bench-1";
constexpr milliseconds longest_wait = std::chrono::hours(24 * 365);
constexpr uint64_t most_usage = uint64_t{1} << 60;
constexpr double micro = 1e6;

Stack stack_named(const std::string& name) {
    for (const Stack stack : {Stack::stock, Stack::hawser}) {
        if (name == to_string(stack)) {
            return stack;
        }
    }
    throw std::invalid_argument("no such stack: " + name);
}

milliseconds wait_of(const std::string& word) {
    return milliseconds(parse_count(word, 0, longest_wait.count()));
}

uint32_t count_of(const std::string& word) {
    return parse_count(word, 0, UINT32_MAX);
}

class Service {
public:
    Service(Control& control, const Address& address, const StackSwitch& stacks)
        : control_(control), address_(address), stacks_(stacks) {}

    // Returns the words that follow "ok".
    std::string obey(const Words& order);

private:
    Acceptor& acceptor();
    bool await(uint32_t outcomes, uint32_t closed, milliseconds timeout);
    std::string usage(milliseconds quiet);

    Control& control_;
    Address address_;
    const StackSwitch& stacks_;
    bool greeted_ = false;
    std::optional<Acceptor> acceptor_;
    std::optional<Gauge> gauge_;
};

std::string Service::obey(const Words& order) {
    const auto is = [&](std::string_view verb, size_t arguments) {
        return order.size() == arguments + 1 && order[0] == verb;
    };
    if (!std::exchange(greeted_, true)) {
        if (!is(protocol, 0)) {
            throw std::invalid_argument(fmt::format("the client does not speak {}", protocol));
        }
        return fmt::format("{} {}", to_string(loaded_stack()), kernel_release());
    }
    if (is("load", 1)) {
        stacks_.load(stack_named(order[1]));
    } else if (is("listen", 4)) {
        const bool qps = parse_count(order[4], 0, 1) != 0;
        acceptor_.emplace(address_, parse_count(order[1], 1, most_ports), count_of(order[2]),
                          parse_count(order[3], 1, most_ids),
                          qps ? std::optional(device_with(address_)) : std::nullopt);
    } else if (is("start", 1)) {
        acceptor().start(wait_of(order[1]));
    } else if (is("await", 3)) {
        return await(count_of(order[1]), count_of(order[2]), wait_of(order[3])) ? "1" : "0";
    } else if (is("seen", 0)) {
        const Seen seen = acceptor().seen();
        return fmt::format("{} {} {}", seen.established, seen.closed, seen.failed);
    } else if (is("stop", 0)) {
        acceptor_.reset();
    } else if (is("gauge", 0)) {
        gauge_.emplace(std::vector{device_with(address_)});
    } else if (is("usage", 1) && gauge_) {
        return usage(wait_of(order[1]));
    } else {
        throw std::invalid_argument("a bad order: " + join(order, " "));
    }
    return {};
}

Acceptor& Service::acceptor() {
    if (!acceptor_) {
        throw std::invalid_argument("the server is not listening");
    }
    return *acceptor_;
}

// The client sends nothing while it waits, so a readable socket means that it has gone.
bool Service::await(uint32_t outcomes, uint32_t closed, milliseconds timeout) {
    const auto deadline = Clock::now() + timeout;
    while (!acceptor().await(outcomes, closed, std::min(timeout, milliseconds(500)))) {
        if (Clock::now() >= deadline || await_readable(control_.fd(), {})) {
            return false;
        }
    }
    return true;
}

std::string Service::usage(milliseconds quiet) {
    const Usage usage = gauge_->read(quiet);
    return fmt::format("{:.0f} {:.0f} {:d} {} {} {} {}", usage.cpu * micro, usage.deferred * micro,
                       usage.quiet, std::max<int64_t>(usage.memory, 0),
                       std::max<int64_t>(-usage.memory, 0), usage.messages, usage.resent);
}

} // namespace

void serve(Control& control, const Address& address, const StackSwitch& stacks) {
    Service service(control, address, stacks);
    while (const auto order = control.receive(longest_wait)) {
        std::string answer;
        try {
            answer = service.obey(*order);
        } catch (const std::exception& error) {
            control.send("error " + printable(error.what()));
            throw;
        }
        control.send("ok " + answer);
    }
}

Server::Server(Control control, milliseconds patience)
    : control_(std::move(control)), patience_(patience) {
    const Words greeting = order(std::string(protocol), 2);
    stack_ = stack_named(greeting[0]);
    kernel_ = greeting[1];
}

Words Server::order(const std::string& line, size_t words, milliseconds wait) {
    control_.send(line);
    return answer(words, wait);
}

Words Server::answer(size_t words, milliseconds wait) {
    const auto line = control_.receive(patience_ + wait);
    if (!line || line->empty()) {
        throw EnvironmentError("the server has gone");
    }
    Words rest(line->begin() + 1, line->end());
    if (line->front() != "ok" || rest.size() != words) {
        throw EnvironmentError("the server says: " + join(rest, " "));
    }
    return rest;
}

void Server::load(Stack stack) {
    order(fmt::format("load {}", to_string(stack)), 0);
    stack_ = stack;
}

void Server::listen(uint32_t ports, uint32_t backlog, uint32_t count, bool qps) {
    order(fmt::format("listen {} {} {} {:d}", ports, backlog, count, qps), 0);
}

void Server::start(milliseconds delay) {
    order(fmt::format("start {}", delay.count()), 0);
}

bool Server::await(uint32_t outcomes, uint32_t closed, milliseconds timeout) {
    const std::string line = fmt::format("await {} {} {}", outcomes, closed, timeout.count());
    return order(line, 1, timeout)[0] == "1";
}

Seen Server::seen() {
    const Words words = order("seen", 3);
    return {count_of(words[0]), count_of(words[1]), count_of(words[2])};
}

void Server::stop() {
    order("stop", 0);
}

void Server::begin_gauge() {
    order("gauge", 0);
}

void Server::ask_usage(milliseconds quiet) {
    quiet_ = quiet;
    control_.send(fmt::format("usage {}", quiet.count()));
}

Usage Server::usage() {
    const Words words = answer(7, quiet_ + longest_unrest);
    const auto at = [&](size_t index) -> int64_t {
        return parse_count(words[index], 0, most_usage);
    };
    return {at(0) / micro, at(1) / micro, at(2) != 0, at(3) - at(4), at(5), at(6)};
}

} // namespace hawser::bench
