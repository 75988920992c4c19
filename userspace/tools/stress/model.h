// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The events that librdmacm may report for one id, and a checker of an id's history.
#pragma once

#include <rdma/rdma_cma.h>

#include <cstdint>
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
    disconnected,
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
    accept,
    reject,
    disconnect,
};

std::string_view name(State state);
std::string_view name(Call call);

// What the id's owner knows about the rest of the world.
struct Circumstances {
    bool removing = false;    // The removal of the id's device has begun.
    bool peer_leaves = false; // The peer is going to reject, disconnect or destroy.
    bool peer_accepts = true; // The peer is going to accept.
};

// Each method throws Violation, with the id's history, if the model forbids what happened.
class IdModel {
public:
    // `initial` is idle for an id that was created, or requested for one that a listener got.
    IdModel(std::string label, State initial);

    State state() const { return state_; }

    // Takes a call's errno, or 0. Throws std::logic_error if the state has no such call.
    void called(Call call, int error, const Circumstances& now);

    void got(rdma_cm_event_type event, int status, const Circumstances& now);

    // The connection manager has let go of the device, and every event has been read.
    void device_gone() const;

    // For what the owner itself finds wrong, such as bad data.
    [[noreturn]] void fail(std::string_view what) const;

private:
    enum class Binding : uint8_t { none, unknown, bound };

    struct Step {
        std::string_view name;
        int status;
    };

    void got_removal(const Circumstances& now);

    std::string label_;
    State state_;
    Binding binding_ = Binding::none;
    std::vector<Step> history_;
};

} // namespace hawser::stress
