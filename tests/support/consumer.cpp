// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/consumer.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "lib/command.h"
#include "lib/error.h"
#include "lib/text.h"
#include "lib/wait.h"

namespace hawser::lifecycle {
namespace {

using std::to_string;

bool belongs_to(const Event& event, Handle id) {
    return event.id == id || event.listener == id;
}

} // namespace

std::string Event::text() const {
    return {std::begin(data), std::ranges::find(data, 0)};
}

std::string Event::describe() const {
    return "callback " + to_string(index) + ": id " + to_string(id) + ", listener " +
           to_string(listener) + ", type " + to_string(type) + ", status " + to_string(status) +
           ", first step " + to_string(results[0]) + ", returned " + to_string(returned) +
           ", ticks " + to_string(entered) + " to " + to_string(left) + ", on " + printable(device);
}

Consumer::Consumer() {
    load_module("hawser_consumer");
    fd_ = Fd::open("/dev/hawser_consumer", O_RDWR);
}

consumer_reply Consumer::ask(Handle id, const Call& call) const {
    consumer_exchange exchange{op::on(id, call), {}};
    check(ioctl(fd(), CONSUMER_IOC_CALL, &exchange), "call the test consumer");
    return exchange.reply;
}

consumer_reply Consumer::must(Handle id, const Call& call) const {
    const consumer_reply reply = ask(id, call);
    if (reply.result != 0) {
        throw_errno("op " + to_string(call.op) + " on id " + to_string(id), -reply.result);
    }
    return reply;
}

void Consumer::add_rule(Handle id, Type type, std::initializer_list<Call> steps, int result,
                        uint32_t times) const {
    if (steps.size() > CONSUMER_MAX_STEPS) {
        throw std::length_error("too many steps for one rule");
    }
    consumer_rule rule{id, type.number, times, result, static_cast<uint32_t>(steps.size()), 0, {}};
    std::ranges::copy(steps, rule.steps);
    check(ioctl(fd(), CONSUMER_IOC_RULE, &rule), "add a rule");
}

void Consumer::always(Handle id, Type type, std::initializer_list<Call> steps, int result) const {
    add_rule(id, type, steps, result, 0);
}

void Consumer::once(Handle id, Type type, std::initializer_list<Call> steps, int result) const {
    add_rule(id, type, steps, result, 1);
}

std::optional<Event> Consumer::read(uint32_t index) const {
    Event event{};
    event.index = index;
    if (ioctl(fd(), CONSUMER_IOC_EVENT, &event) == 0) {
        return event;
    }
    if (errno != ENOENT) {
        throw_errno("read the log of callbacks");
    }
    return std::nullopt;
}

std::vector<Event> Consumer::events() const {
    std::vector<Event> all;
    while (const auto event = read(all.size())) {
        all.push_back(*event);
    }
    return all;
}

std::vector<Event> Consumer::events(Handle id) const {
    std::vector<Event> found = events();
    std::erase_if(found, [&](const Event& event) { return !belongs_to(event, id); });
    return found;
}

std::vector<Event> Consumer::events(Handle id, Type type) const {
    std::vector<Event> found = events(id);
    std::erase_if(found, [&](const Event& event) { return !event.is(type); });
    return found;
}

template <typename Wanted>
Event Consumer::search(Handle id, Type type, size_t nth, Wanted wanted) const {
    std::optional<Event> event;
    uint32_t next = 0;
    const bool found = wait_until([&] {
        for (; (event = read(next)); ++next) {
            if (belongs_to(*event, id) && wanted(*event) && nth-- == 0) {
                return true;
            }
        }
        return false;
    });
    if (!found) {
        give_up(id, type);
    }
    return *event;
}

Event Consumer::follow(Event event, bool until_held) const {
    const bool reached = wait_until([&] {
        event = read(event.index).value();
        return until_held ? (event.flags & CONSUMER_EVENT_HELD) != 0 : event.left != 0;
    });
    if (!reached) {
        throw std::runtime_error((until_held ? "never held: " : "never returned: ") +
                                 event.describe());
    }
    return event;
}

Event Consumer::await(Handle id, Type type, size_t nth) const {
    return follow(search(id, type, nth, [&](const Event& event) { return event.is(type); }), false);
}

Event Consumer::await_held(Handle id, Type type, size_t nth) const {
    return follow(search(id, type, nth, [&](const Event& event) { return event.is(type); }), true);
}

Event Consumer::await_either(Handle id, Type one, Type other) const {
    return search(id, one, 0, [&](const Event& event) { return event.is(one) || event.is(other); });
}

void Consumer::give_up(Handle id, Type type) const {
    std::string message = "id " + to_string(id) + " got no event of type " + to_string(type.number);
    for (const Event& event : events(id)) {
        message += "\n  " + event.describe();
    }
    throw std::runtime_error(message);
}

Event Consumer::release(const Event& held) const {
    check(ioctl(fd(), CONSUMER_IOC_RELEASE, static_cast<unsigned long>(held.index)), "release");
    return follow(held, false);
}

void Consumer::finish() const {
    check(ioctl(fd(), CONSUMER_IOC_FINISH), "end the test consumer's ids");
}

} // namespace hawser::lifecycle
