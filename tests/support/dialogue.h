// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The fixture of tests that are a conversation between a scripted peer and raw rdma_ucm ids.
#pragma once

#include <uapi/hawser_cm.h>

#include <optional>
#include <string>
#include <vector>

#include "lib/peer/exchange.h"
#include "support/guest_test.h"
#include "support/steps.h"

namespace hawser::peer {

using ucm::EventType;

// Where a connection stands, as the kernel's side sees it.
enum class State {
    req_sent,
    req_acknowledged,
    rep_received,
    active_established,
    active_dreq_sent,
    active_dreq_received,
    active_timewait,
    req_received,
    rep_sent,
    rep_acknowledged,
    passive_established,
    // These three follow passive_established.
    dreq_sent,
    dreq_received,
    timewait,
};

std::ostream& operator<<(std::ostream& out, State state);

// For the active side's last three states, the passive side's of the same name; else the state.
State phase_of(State state);

// Both ends of one connection.
struct Connection {
    explicit Connection(const Peer& peer) : remote(peer) {}

    Exchange remote;
    ucm::Id local;
};

// Unless a test asks for a short timeout, no timer expires during it, so every message and event
// is one that the script caused.
class Dialogue : public GuestTest {
protected:
    static constexpr uint16_t peer_port = 7471;
    static constexpr uint64_t passive_uid = 2;

    Dialogue();

    static Link& link();
    // An address that no earlier test's resends are aimed at.
    static std::string fresh_ip();
    // The shortest timeout within which a test can be relied on to take its next step.
    static uint8_t brief();
    static uint64_t host_guid();
    // A per-port counter, such as ("cm_rx_duplicates", Kind::req).
    static uint64_t counter(const std::string& group, Kind kind);

    // Whether the device has the id_mapping habit. It then drops what is for an id that it has
    // not seen leave.
    static bool maps_ids();
    // A copy of a REQ that draws an MRA while the application decides. Where ids are mapped, that
    // takes one whose agreed time is over.
    static Message overdue(const Message& req);
    // `expected` as it arrives. Where ids are mapped, a REJ for any reason but a timeout keeps the
    // kernel's own id, which only `arrived` can tell.
    static Message as_sent(const Message& expected, const Message& arrived);

    // Returns once the kernel has done all that it will do without a timer.
    static void settle();
    // Settles, then takes every message that has reached the peer.
    static std::vector<Message> collect(Peer& from);
    // Succeeds if, after settling, there is no message and no event.
    testing::AssertionResult silence();
    ucm::Event expect_event(EventType type) { return ucm::expect(channel, type); }

    // An id with a route to the peer. The ACK timeout lengthens its resend interval and timewait.
    ucm::Id routed_to(const Peer& target, uint8_t ack_timeout = Exchange::patient,
                      std::optional<uint8_t> tos = {});
    // Gives an id one of Hawser's timing settings, and returns the errno.
    static int set(const ucm::Id& id, uint32_t option, uint32_t value);
    // An id with a route to `peer`, and such a setting.
    ucm::Id routed_with(hawser_option option, uint32_t value);
    // Sends a REQ, and takes over the id that it makes.
    ucm::Event request(Connection& connection, const Message& req);
    // Accepts, and returns the REP.
    Message accept(Connection& connection);
    // Connects, and returns the REQ.
    Message connect(Connection& connection, uint8_t ack_timeout = Exchange::patient);
    // A passive connection whose messages are resent `retries` times, at brief() intervals.
    Connection impatient(uint8_t retries);
    // Completes the handshake of such a connection, dropping any copies of the REP.
    void establish_impatient(Connection& connection);
    Connection reach(State state);

    Peer peer;
    ucm::Channel channel;
    ucm::Id listener;
    uint64_t service;

private:
    Connection reach_actively(State state);
    Connection reach_passively(State state);
    void wind_down(Connection& connection, State phase);
};

} // namespace hawser::peer
