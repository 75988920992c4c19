// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/rdma_model.h"

#include <fmt/core.h>

#include <array>

#include "lib/cm.h"
#include "tools/stress/layout.h"

namespace hawser::stress {
namespace {

using enum State;

// DEVICE_REMOVAL is not here, as it depends on the id's binding and not on its state.
constexpr auto rdma_event_rules = std::to_array<EventRule<rdma_cm_event_type>>({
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

constexpr auto rdma_call_rules = std::to_array<CallRule>({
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

bool status_fits(rdma_cm_event_type event, int status, const Circumstances& now) {
    switch (event) {
    case RDMA_CM_EVENT_REJECTED:
        return now.iwarp ? status == -ECONNREFUSED || status == -ECONNRESET : status > 0;
    case RDMA_CM_EVENT_ADDR_ERROR:
    case RDMA_CM_EVENT_ROUTE_ERROR:
    case RDMA_CM_EVENT_CONNECT_ERROR:
    case RDMA_CM_EVENT_UNREACHABLE:
        return status < 0;
    case RDMA_CM_EVENT_DISCONNECTED:
        return status == 0 || (status == -ETIMEDOUT && now.removing) ||
               (status == -ECONNRESET && now.iwarp);
    default:
        return status == 0;
    }
}

} // namespace

void RdmaModel::called(Call call, int error, const Circumstances& now) {
    // An unaccepted id is not told when its peer gives up; the answer fails instead.
    follow_call(rdma_call_rules, call, error,
                now.allow(state() == requested ? Cause::peer_leaves : Cause::removal));
    if (error == 0 && (call == Call::bind || call == Call::accept)) {
        binding_ = Binding::bound;
    }
    // librdmacm follows a bind with a query, and either of the two may have failed.
    if (error != 0 && call == Call::bind) {
        binding_ = Binding::unknown;
    }
}

void RdmaModel::got(rdma_cm_event_type event, int status, const Circumstances& now) {
    const std::string_view event_name = cm::event_name(event);
    record(event_name, status);

    if (state() == removed) {
        fail(fmt::format("{} after DEVICE_REMOVAL", event_name));
    }
    if (!status_fits(event, status, now)) {
        fail(fmt::format("{} with status {}", event_name, status));
    }
    if (event == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        got_removal(now);
        return;
    }

    follow_event(rdma_event_rules, event, event_name, now);
    if (event == RDMA_CM_EVENT_ADDR_RESOLVED) {
        binding_ = Binding::bound;
    } else if (event == RDMA_CM_EVENT_ADDR_ERROR && binding_ == Binding::none) {
        // librdmacm also reports this for an ADDR_RESOLVED whose device it can no longer find.
        binding_ = Binding::unknown;
    }
}

void RdmaModel::got_removal(const Circumstances& now) {
    if (binding_ == Binding::none) {
        fail_event("DEVICE_REMOVAL", ", which gets none");
    }
    if (!now.removing || layout().flap) {
        fail("DEVICE_REMOVAL while its device was not being removed");
    }
    set_removed();
}

void RdmaModel::device_gone() const {
    if (binding_ == Binding::bound && state() != removed && !layout().flap) {
        fail_event("no DEVICE_REMOVAL");
    }
}

} // namespace hawser::stress
