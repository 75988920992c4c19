// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "lib/cm.h"

namespace hawser::stress {
namespace {

// What has to be true for an event to come.
enum class Cause : uint8_t { always, removal, peer_leaves, peer_accepts };

struct EventRule {
    State from;
    rdma_cm_event_type event;
    Cause cause;
    State to;
};

struct CallRule {
    State from;
    Call call;
    State to;
};

using enum State;

// DEVICE_REMOVAL is not here, as it depends on the id's binding and not on its state.
constexpr auto event_rules = std::to_array<EventRule>({
    {listening, RDMA_CM_EVENT_CONNECT_REQUEST, Cause::always, listening},
    {listening_any, RDMA_CM_EVENT_CONNECT_REQUEST, Cause::always, listening_any},

    {resolving_addr, RDMA_CM_EVENT_ADDR_RESOLVED, Cause::always, addr_resolved},
    {resolving_addr, RDMA_CM_EVENT_ADDR_ERROR, Cause::removal, failed},
    {resolving_route, RDMA_CM_EVENT_ROUTE_RESOLVED, Cause::always, route_resolved},
    {resolving_route, RDMA_CM_EVENT_ROUTE_ERROR, Cause::removal, failed},

    {connecting, RDMA_CM_EVENT_ESTABLISHED, Cause::peer_accepts, established},
    {connecting, RDMA_CM_EVENT_CONNECT_RESPONSE, Cause::peer_accepts, responded},
    {connecting, RDMA_CM_EVENT_REJECTED, Cause::peer_leaves, rejected},
    // librdmacm reports this when it cannot confirm a reply because a REJ is right behind it.
    {connecting, RDMA_CM_EVENT_CONNECT_ERROR, Cause::peer_leaves, failed},
    {connecting, RDMA_CM_EVENT_UNREACHABLE, Cause::removal, failed},
    {responded, RDMA_CM_EVENT_REJECTED, Cause::peer_leaves, rejected},

    {accepting, RDMA_CM_EVENT_ESTABLISHED, Cause::always, established},
    {accepting, RDMA_CM_EVENT_REJECTED, Cause::peer_leaves, rejected},
    // The DREQ can overtake the RTU.
    {accepting, RDMA_CM_EVENT_DISCONNECTED, Cause::peer_leaves, disconnected},
    {accepting, RDMA_CM_EVENT_UNREACHABLE, Cause::removal, failed},

    {established, RDMA_CM_EVENT_DISCONNECTED, Cause::peer_leaves, disconnected},
    // A peer that is destroyed before it sees the RTU sends a REJ.
    {established, RDMA_CM_EVENT_REJECTED, Cause::peer_leaves, rejected},
    {disconnecting, RDMA_CM_EVENT_REJECTED, Cause::peer_leaves, rejected},
    {disconnecting, RDMA_CM_EVENT_DISCONNECTED, Cause::always, disconnected},
    {disconnected, RDMA_CM_EVENT_TIMEWAIT_EXIT, Cause::always, timewait_over},
});

constexpr auto call_rules = std::to_array<CallRule>({
    {idle, Call::bind, bound},
    {bound, Call::listen, listening},
    {idle, Call::listen_any, listening_any},
    {idle, Call::resolve_addr, resolving_addr},
    {bound, Call::resolve_addr, resolving_addr},
    {addr_resolved, Call::resolve_route, resolving_route},
    {route_resolved, Call::connect, connecting},
    {requested, Call::accept, accepting},
    {requested, Call::reject, refused},
    {established, Call::disconnect, disconnecting},
    {disconnected, Call::disconnect, disconnected},
});

// A listener's history would otherwise grow with every request.
constexpr size_t longest_history = 16;

bool holds(Cause cause, const Circumstances& now) {
    switch (cause) {
    case Cause::removal:
        return now.removing;
    case Cause::peer_leaves:
        return now.peer_leaves || now.removing;
    case Cause::peer_accepts:
        return now.peer_accepts;
    case Cause::always:
        break;
    }
    return true;
}

bool status_fits(rdma_cm_event_type event, int status, const Circumstances& now) {
    switch (event) {
    case RDMA_CM_EVENT_REJECTED:
        return status > 0;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_CONNECT_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
        return status < 0;
    case RDMA_CM_EVENT_DISCONNECTED:
        return status == 0 || (status == -ETIMEDOUT && now.removing);
    default:
        return status == 0;
    }
}

} // namespace

std::string_view name(State state) {
    constexpr std::array<std::string_view, state_count> names = {
        "idle",          "bound",           "listening",      "listening_any", "resolving_addr",
        "addr_resolved", "resolving_route", "route_resolved", "connecting",    "responded",
        "requested",     "refused",         "accepting",      "established",   "disconnecting",
        "disconnected",  "timewait_over",   "rejected",       "failed",        "removed",
    };
    return names.at(static_cast<size_t>(state));
}

std::string_view name(Call call) {
    constexpr auto names = std::to_array<std::string_view>(
        {"bind", "listen", "listen_any", "resolve_addr", "resolve_route", "connect", "accept",
         "reject", "disconnect"});
    return names.at(static_cast<size_t>(call));
}

IdModel::IdModel(std::string label, State initial) : label_(std::move(label)), state_(initial) {}

void IdModel::called(Call call, int error, const Circumstances& now) {
    const auto* rule = std::find_if(call_rules.begin(), call_rules.end(), [&](const CallRule& row) {
        return row.from == state_ && row.call == call;
    });
    if (rule == call_rules.end()) {
        throw std::logic_error(fmt::format("no {} in state {}", name(call), name(state_)));
    }
    history_.push_back({name(call), -error});

    if (error == 0) {
        state_ = rule->to;
        if (call == Call::bind || call == Call::accept) {
            binding_ = Binding::bound;
        }
        return;
    }
    // An unaccepted id is not told when its peer gives up; the answer fails instead.
    if (!holds(state_ == requested ? Cause::peer_leaves : Cause::removal, now)) {
        fail(fmt::format("{} failed: {}", name(call), std::generic_category().message(error)));
    }
    // librdmacm follows a bind with a query, and either of the two may have failed.
    if (call == Call::bind) {
        binding_ = Binding::unknown;
    }
}

void IdModel::got(rdma_cm_event_type event, int status, const Circumstances& now) {
    const std::string_view event_name = cm::event_name(event);
    if (history_.size() >= longest_history) {
        history_.pop_back();
    }
    history_.push_back({event_name, status});

    if (state_ == removed) {
        fail(fmt::format("{} after DEVICE_REMOVAL", event_name));
    }
    if (!status_fits(event, status, now)) {
        fail(fmt::format("{} with status {}", event_name, status));
    }
    if (event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        got_removal(now);
        return;
    }

    const auto* rule =
        std::find_if(event_rules.begin(), event_rules.end(), [&](const EventRule& row) {
            return row.from == state_ && row.event == event;
        });
    if (rule == event_rules.end()) {
        fail(fmt::format("{} in state {}", event_name, name(state_)));
    }
    if (!holds(rule->cause, now)) {
        fail(fmt::format("{} in state {}, with nothing to cause it", event_name, name(state_)));
    }
    state_ = rule->to;
    if (event == RDMA_CM_EVENT_ADDR_RESOLVED) {
        binding_ = Binding::bound;
    } else if (event == RDMA_CM_EVENT_ADDR_ERROR && binding_ == Binding::none) {
        // librdmacm also reports this for an ADDR_RESOLVED whose device it can no longer find.
        binding_ = Binding::unknown;
    }
}

void IdModel::got_removal(const Circumstances& now) {
    if (binding_ == Binding::none) {
        fail(fmt::format("DEVICE_REMOVAL in state {}, which gets none", name(state_)));
    }
    if (!now.removing) {
        fail("DEVICE_REMOVAL while its device was not being removed");
    }
    state_ = removed;
}

void IdModel::device_gone() const {
    if (binding_ == Binding::bound && state_ != removed) {
        fail(fmt::format("no DEVICE_REMOVAL in state {}", name(state_)));
    }
}

void IdModel::fail(std::string_view what) const {
    std::string text = fmt::format("{}: {}; history:", label_, what);
    for (const Step& step : history_) {
        text += step.status == 0 ? fmt::format(" {}", step.name)
                                 : fmt::format(" {}({})", step.name, step.status);
    }
    throw Violation(history_.empty() ? text + " none" : text);
}

} // namespace hawser::stress
