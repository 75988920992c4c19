// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/ib_model.h"

#include <array>
#include <cerrno>
#include <utility>

#include "lib/ib_ucm.h"

namespace hawser::stress {
namespace {

using enum State;
using enum ib_ucm::EventType;

constexpr auto ib_event_rules = std::to_array<EventRule<ib_ucm::EventType>>({
    {listening, req_received, Cause::always, listening},

    {connecting, mra_received, Cause::always, connecting},
    {connecting, rep_received, Cause::peer_accepts, responded},
    {connecting, rej_received, Cause::peer_leaves, rejected},
    {connecting, req_error, Cause::removal, failed},
    {responded, rej_received, Cause::peer_leaves, timewait},

    {requested, rej_received, Cause::peer_leaves, rejected},
    {accepting, rtu_received, Cause::always, established},
    {accepting, rej_received, Cause::peer_leaves, rejected},
    // The RTU can be lost.
    {accepting, dreq_received, Cause::peer_leaves, disconnected},
    {accepting, rep_error, Cause::removal, failed},

    {established, dreq_received, Cause::peer_leaves, disconnected},
    // A peer that is destroyed before it sees the RTU sends a REJ.
    {established, rej_received, Cause::peer_leaves, timewait},
    {disconnecting, rej_received, Cause::peer_leaves, timewait},
    {disconnecting, drep_received, Cause::always, timewait},
    {disconnecting, dreq_error, Cause::removal, timewait},
    // When two DREQs cross, the peer's answer can come before ours.
    {disconnecting, dreq_received, Cause::peer_leaves, disconnected},
    {disconnected, drep_received, Cause::always, timewait},
    {timewait, timewait_exit, Cause::always, timewait_over},
});

constexpr auto ib_call_rules = std::to_array<CallRule>({
    {idle, Call::listen, listening},
    {idle, Call::connect, connecting},
    {responded, Call::confirm, established},
    {responded, Call::reject, refused},
    {requested, Call::ask_for_time, requested},
    {requested, Call::accept, accepting},
    {requested, Call::reject, refused},
    {established, Call::disconnect, disconnecting},
    {disconnected, Call::disconnect, timewait},
});

} // namespace

void IbModel::called(Call call, int error, const Circumstances& now) {
    // The kernel refuses a call if the peer has moved the id on, in an event that is still unread.
    const bool overtaken = error == EINVAL && now.peer_leaves && state() != idle &&
                           (state() != disconnected || sent_dreq_);
    follow_call(ib_call_rules, call, error, overtaken || now.removing);
    sent_dreq_ = sent_dreq_ || state() == disconnecting;
}

void IbModel::got(ib_ucm::EventType event, const Circumstances& now) {
    const std::string_view event_name = name(event);
    record(event_name, 0);
    if (event == mra_received && std::exchange(got_mra_, true)) {
        fail("a second MRA_RECEIVED");
    }
    if (event == drep_received && !sent_dreq_) {
        fail_event(event_name, ", with no DREQ sent");
    }
    follow_event(ib_event_rules, event, event_name, now);
}

void IbModel::hung_up(const Circumstances& now) {
    record("hang-up", 0);
    if (!now.removing) {
        fail("a hang-up while its device was not being removed");
    }
    set_removed();
}

void IbModel::device_gone() const {
    if (state() != removed) {
        fail_event("no hang-up");
    }
}

} // namespace hawser::stress
