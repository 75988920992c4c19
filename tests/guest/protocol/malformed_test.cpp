// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Messages that break the specification. Each is followed by its valid form, which must still work.
#include "support/dialogue.h"
#include "support/softib_habits.h"

namespace hawser::peer {
namespace {

class Malformed : public Dialogue {
protected:
    // Sends a message, which must have no effect but, on Hawser, to be counted.
    void expect_dropped(const Message& message, size_t length = mad_size) {
        SCOPED_TRACE(testing::Message() << length << " bytes of " << message);
        const auto count = [] { return on_hawser() ? counters("ib_cm").at("rx_malformed") : 0; };
        const int64_t before = count();
        peer.send(message, length);
        EXPECT_TRUE(silence());
        EXPECT_EQ(count() - before, deviates("malformed-mad") ? 1 : 0);
    }
};

TEST_F(Malformed, UnknownAttributes) {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    for (const uint16_t attribute : {0x00, 0x0f, 0x1b, 0x110, 0xffff}) {
        expect_dropped(req.with(header::attribute, attribute));
    }
    request(connection, req);
}

// ib_core drops these before the connection manager could count them.
TEST_F(Malformed, OtherClassVersionsAndMethods) {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    peer.send(req.with(header::class_version, 1));
    peer.send(req.with(header::method, 2));
    EXPECT_TRUE(silence());
    request(connection, req);
}

TEST_F(Malformed, AnMraAboutNoMessage) {
    Connection connection = reach(State::rep_sent);
    expect_dropped(connection.remote.mra(about_rep).with(mra::subject, 3));
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

HAWSER_ONLY_TEST_F(Malformed, ShortMessages, "malformed-mad") {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    // ib_core itself drops what seems too short for a GRH and a MAD's header.
    const size_t least = mad_header_size + (softib::chosen_habit("bare_length") ? 40 : 0);
    for (const size_t length : {least, least + 4, size_t{200}, size_t{216}}) {
        expect_dropped(req, length);
    }
    // A count that includes the frame's headers hides a small loss.
    if (!softib::chosen_habit("frame_length")) {
        expect_dropped(req, 252);
    }
    request(connection, req);
    accept(connection);
    expect_dropped(connection.remote.rtu(), least + 8);
    peer.send(connection.remote.rtu());
    expect_event(EventType::established);
}

HAWSER_ONLY_TEST_F(Malformed, RequestsWithReservedValues, "malformed-mad") {
    Connection connection(peer);
    const Message req = connection.remote.req(service);
    for (const uint8_t mtu : {0, 6, 15}) {
        expect_dropped(req.with(req::mtu, mtu));
    }
    expect_dropped(req.with(req::transport, 2));
    expect_dropped(req.with(req::transport, 3));
    expect_dropped(req.with(req::transport, 3).with(req::extended_transport, 2));
    request(connection, req.with(req::mtu, 5));
}

HAWSER_ONLY_TEST_F(Malformed, InformationLongerThanItsField, "malformed-mad") {
    Connection connection = reach(State::req_sent);
    const Message rej = connection.remote.rej(about_req);
    expect_dropped(rej.with(rej::info_length, 73));
    expect_dropped(rej.with(rej::info_length, 127));
    expect_dropped(connection.remote.message(Kind::apr).with(apr::info_length, 73));
    peer.send(rej.with(rej::info_length, 72));
    expect_event(EventType::rejected);

    const ucm::Id id = ucm::routed(channel, ucm::Address(peer.ip(), peer_port), ucm::datagrams);
    ucm::check(id.connect(ucm::conn_param(0)));
    Exchange remote(peer);
    remote.learn(peer.expect(Kind::sidr_req));
    const Message rep = remote.sidr_rep(ucm::udp_qkey);
    expect_dropped(rep.with(sidr_rep::info_length, 73));
    expect_dropped(rep.with(sidr_rep::info_length, 255));
    peer.send(rep.with(sidr_rep::info_length, 72));
    expect_event(EventType::established);
}

TEST_F(Malformed, AlternatePathMessagesMeanNothingOnRoce) {
    Connection connection = reach(State::passive_established);
    peer.send(connection.remote.message(Kind::lap));
    peer.send(connection.remote.message(Kind::apr));
    EXPECT_TRUE(silence());
    peer.send(connection.remote.dreq());
    expect_event(EventType::disconnected);
}

} // namespace
} // namespace hawser::peer
