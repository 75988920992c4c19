// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The checker of an id's history. Each API has its own rules, in the terms of this file.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::stress {

// The stack under test did something that it must not.
class Violation : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// An id's state as its owner knows it, from the calls made and the events read.
enum class State : uint8_t {
    idle,
    bound,
    listening,
    listening_any,
    resolving_addr,
    addr_resolved,
    resolving_route,
    route_resolved,
    connecting,
    responded, // The reply has come, and the owner has not confirmed it.
    requested, // A new connection that is not yet accepted.
    refused,   // The owner rejected it.
    accepting,
    established,
    disconnecting,
    disconnected, // With ib_ucm: the DREQ has come, and the owner has not answered it.
    timewait,
    timewait_over,
    rejected, // The peer rejected it.
    failed,
    removed,
};
inline constexpr size_t state_count = static_cast<size_t>(State::removed) + 1;

enum class Call : uint8_t {
    bind, // To an address of a device.
    listen,
    listen_any, // Binds the wildcard address, and listens.
    resolve_addr,
    resolve_route,
    connect,
    ask_for_time,
    accept,
    confirm,
    reject,
    disconnect,
};

std::string_view name(State state);
std::string_view name(Call call);

// What has to be true for an event to come.
enum class Cause : uint8_t { always, removal, peer_leaves, peer_accepts };

// What the id's owner knows about the rest of the world.
struct Circumstances {
    bool removing = false;    // The removal of the id's device has begun.
    bool peer_leaves = false; // The peer is going to reject, disconnect or destroy.
    bool peer_accepts = true; // The peer is going to accept.
    bool iwarp = false;

    bool allow(Cause cause) const;
};

template <typename Event> struct EventRule {
    State from;
    Event event;
    Cause cause;
    State to;
};

struct CallRule {
    State from;
    Call call;
    State to;
};

// Each method throws Violation, with the id's history, if the model forbids what happened.
class Model {
public:
    // `initial` is idle for an id that was created, or requested for one that a listener got.
    Model(std::string label, State initial);
    virtual ~Model() = default;

    State state() const { return state_; }

    // Takes a call's errno, or 0. Throws std::logic_error if the state has no such call.
    virtual void called(Call call, int error, const Circumstances& now) = 0;

    // The connection manager has let go of the device, and every event has been read.
    virtual void device_gone() const = 0;

    // For what the owner itself finds wrong, such as bad data.
    [[noreturn]] void fail(std::string_view what) const;

protected:
    void record(std::string_view name, int status);
    void follow_call(std::span<const CallRule> rules, Call call, int error, bool excused);
    void set_removed() { state_ = State::removed; }
    [[noreturn]] void fail_event(std::string_view event, std::string_view remark = {}) const;

    template <typename Rules, typename Event>
    void follow_event(const Rules& rules, Event event, std::string_view name,
                      const Circumstances& now) {
        const auto rule = std::find_if(rules.begin(), rules.end(), [&](const auto& row) {
            return row.from == state_ && row.event == event;
        });
        if (rule == rules.end()) {
            fail_event(name);
        }
        if (!now.allow(rule->cause)) {
            fail_event(name, ", with nothing to cause it");
        }
        state_ = rule->to;
    }

private:
    struct Step {
        std::string_view name;
        int status;
    };

    uint64_t journal_id_;
    std::string label_;
    State state_;
    std::vector<Step> history_;
};

} // namespace hawser::stress
