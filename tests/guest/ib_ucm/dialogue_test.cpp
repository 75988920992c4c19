// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Dialogues between two ids: each message, its event, and what happens when no answer comes.

#include "ib_ucm/fixture.h"

namespace hawser::ib_ucm {
namespace {

using namespace std::chrono_literals;
using enum EventType;

constexpr uint8_t about_an_hour = 30;
constexpr uint8_t only_if_repeated = 0x80;
constexpr uint32_t sidr_unsupported = 1;
constexpr uint32_t sidr_reject = 2;

class Dialogue : public MediumTest {
protected:
    Pair pair{route};
};
ON_BOTH_MEDIA(Dialogue);

IB_UCM_TEST_P(Dialogue, AReqCarriesItsTermsPathAndData) {
    pair.req.psn = 0xabcdef;
    pair.req.responder_resources = 3;
    pair.req.initiator_depth = 5;
    pair.req.remote_cm_response_timeout = 21;
    pair.req.local_cm_response_timeout = 22;
    pair.req.retry_count = 6;
    pair.req.rnr_retry_count = 4;
    pair.req.flow_control = pair.req.srq = 1;
    pair.path.sl = 2;
    const Event event = pair.request(pattern(92));

    EXPECT_EQ(event.uid, Pair::listener_uid);
    EXPECT_NE(event.id, pair.listener.handle());
    EXPECT_EQ(event.present, abi::has_data | abi::has_primary);
    EXPECT_EQ(event.data, pattern(92));

    // The event speaks for the receiver, so each pair of values has changed places.
    const abi::ReqEvent& got = event.req;
    EXPECT_EQ(be64toh(got.remote_ca_guid), node_guid(route.client));
    EXPECT_EQ(std::tuple(got.remote_qpn, got.qp_type, got.starting_psn),
              std::tuple(pair.req.qpn, 2U, 0xabcdefU));
    EXPECT_EQ((std::vector<int>{got.responder_resources, got.initiator_depth,
                                got.local_cm_response_timeout, got.remote_cm_response_timeout,
                                got.retry_count, got.rnr_retry_count, got.flow_control, got.srq,
                                got.port}),
              (std::vector{5, 3, 21, 22, 6, 4, 1, 1, 1}));

    const Path& path = got.primary_path;
    EXPECT_EQ(gid_text(path.sgid), gid_text(route.back.sgid));
    EXPECT_EQ(gid_text(path.dgid), gid_text(route.back.dgid));
    EXPECT_EQ((std::vector<uint32_t>{path.slid, path.dlid, path.pkey, path.mtu, path.sl}),
              (std::vector<uint32_t>{route.back.slid, route.back.dlid, 0xffff, route.out.mtu, 2}));
}

IB_UCM_TEST_P(Dialogue, ARepAndAnRtuCarryTheirTermsAndData) {
    pair.request();
    pair.rep.psn = 0xff123456; // Only 24 bits count.
    pair.rep.responder_resources = 2;
    pair.rep.initiator_depth = 4;
    pair.rep.failover_accepted = pair.rep.flow_control = pair.rep.srq = 1;
    pair.rep.rnr_retry_count = 5;
    const Event rep = pair.respond(pattern(196));
    EXPECT_EQ(std::tuple(rep.uid, rep.id), std::tuple(Pair::active_uid, pair.active.handle()));
    EXPECT_EQ(rep.data, pattern(196));
    const abi::RepEvent& got = rep.rep;
    EXPECT_EQ(be64toh(got.remote_ca_guid), node_guid(route.server));
    EXPECT_EQ(got.remote_qpn, pair.rep.qpn);
    EXPECT_EQ(got.starting_psn, 0x123456U);
    EXPECT_EQ((std::vector<int>{got.responder_resources, got.initiator_depth, got.failover_accepted,
                                got.flow_control, got.srq, got.rnr_retry_count}),
              (std::vector{4, 2, 1, 1, 1, 5}));

    const Event rtu = pair.establish(pattern(224));
    EXPECT_EQ(std::tuple(rtu.uid, rtu.id), std::tuple(Pair::passive_uid, pair.passive.handle()));
    EXPECT_EQ(rtu.data, pattern(224));
    EXPECT_EQ(pair.passive.notify(communication_established), EISCONN);
}

IB_UCM_TEST_P(Dialogue, AttrIdNamesBothEndsAndDestroyCountsTheEventsRead) {
    EXPECT_EQ(pair.active.attributes().value().remote_id, 0U);
    pair.connect();
    const abi::AttrIdReply active = pair.active.attributes().value();
    const abi::AttrIdReply passive = pair.passive.attributes().value();
    EXPECT_EQ(active.remote_id, passive.local_id);
    EXPECT_EQ(passive.remote_id, active.local_id);
    EXPECT_NE(active.local_id, passive.local_id);
    for (const abi::AttrIdReply& end : {active, passive}) {
        EXPECT_EQ(be64toh(end.service_id), pair.service);
        EXPECT_EQ(end.service_mask, UINT64_MAX);
    }

    // A request counts on its listener, and an unread event on nobody.
    EXPECT_EQ(pair.listener.destroy().value(), 1U);
    EXPECT_EQ(pair.active.destroy().value(), 1U);
    ASSERT_TRUE(pair.server.readable(scaled(default_timeout)));
    EXPECT_EQ(pair.passive.destroy().value(), 1U);
    EXPECT_EQ(pair.server.get_event().error, EAGAIN);
}

IB_UCM_TEST_P(Dialogue, ADisconnectEndsInTimewaitAndTheIdCanBeUsedAgain) {
    pair.path.packet_life_time = 8;
    pair.connect();
    ASSERT_EQ(pair.active.send_dreq(pattern(220)), 0);
    EXPECT_EQ(expect(pair.server, dreq_received).data, pattern(220));
    ASSERT_EQ(pair.passive.send_drep(pattern(224)), 0);
    EXPECT_EQ(expect(pair.client, drep_received).data, pattern(224));
    EXPECT_EQ(expect(pair.client, timewait_exit).present, 0U);
    EXPECT_EQ(expect(pair.server, timewait_exit).uid, Pair::passive_uid);

    EXPECT_EQ(pair.request("again").data, padded("again", 92));
}

IB_UCM_TEST_P(Dialogue, ClosingAFileDisconnectsItsIds) {
    pair.connect();
    pair.active.release();
    pair.client.close();
    EXPECT_EQ(expect(pair.server, dreq_received).id, pair.passive.handle());
}

IB_UCM_TEST_P(Dialogue, ARejCarriesItsReasonInfoAndData) {
    pair.request();
    ASSERT_EQ(pair.passive.send_rej(0x1234, pattern(148), pattern(72, 'i')), 0);
    const Event event = expect(pair.client, rej_received);
    EXPECT_EQ(event.rej_reason, 0x1234U);
    EXPECT_EQ(event.data, pattern(148));
    EXPECT_EQ(event.info, pattern(72, 'i'));

    // The active side may refuse the REP in turn.
    pair.request();
    pair.respond();
    ASSERT_EQ(pair.active.send_rej(), 0);
    const Event bare = expect(pair.server, rej_received);
    EXPECT_EQ(bare.rej_reason, rej_consumer);
    EXPECT_EQ(bare.present, abi::has_data);
}

IB_UCM_TEST_P(Dialogue, AChildsEventsFollowItsRequestAndHaveNoUidBeforeTheRep) {
    ASSERT_EQ(pair.active.send_req(pair.req, pair.path), 0);
    await_unread(1);
    ASSERT_EQ(pair.active.destroy().error, 0);
    await_unread(2);

    const Id child = Id::adopt(pair.server, expect(pair.server, req_received).id);
    const Event event = expect(pair.server, rej_received);
    EXPECT_EQ(event.id, child.handle());
    EXPECT_EQ(event.uid, 0U);
    EXPECT_EQ(event.rej_reason, rej_timeout);
    EXPECT_EQ(child.send_rep(pair.rep), EINVAL);
}

IB_UCM_TEST_P(Dialogue, AnMraAnswersAReqOrARep) {
    pair.request();
    ASSERT_EQ(pair.passive.send_mra(about_an_hour, pattern(222)), 0);
    const Event event = expect(pair.client, mra_received);
    EXPECT_EQ(event.mra_timeout, about_an_hour);
    EXPECT_EQ(event.data, pattern(222));

    pair.respond();
    ASSERT_EQ(pair.active.send_mra(25), 0);
    EXPECT_EQ(expect(pair.server, mra_received).mra_timeout, 25);
    pair.establish();
}

IB_UCM_TEST_P(Dialogue, ADelayedMraIsNotSentUnlessTheReqIsRepeated) {
    pair.req.remote_cm_response_timeout = about_an_hour;
    pair.request();
    ASSERT_EQ(pair.passive.send_mra(only_if_repeated | 24), 0);
    pair.respond();

    pair.active = Id(pair.client);
    pair.req.qpn = fresh_qpn();
    pair.req.remote_cm_response_timeout = cm_time(64ms);
    pair.path.packet_life_time = 8;
    expect(pair.server, rej_received);
    pair.request();
    ASSERT_EQ(pair.passive.send_mra(only_if_repeated | 24), 0);
    EXPECT_EQ(expect(pair.client, mra_received).mra_timeout, 24);
}

IB_UCM_TEST_P(Dialogue, NotifyEstablishesAheadOfTheRtu) {
    pair.request();
    EXPECT_EQ(pair.passive.notify(communication_established), EINVAL);
    pair.respond();
    ASSERT_EQ(pair.passive.notify(communication_established), 0);
    EXPECT_EQ(expect(pair.server, user_established).uid, Pair::passive_uid);

    // The late RTU makes no event.
    ASSERT_EQ(pair.active.send_rtu(), 0);
    ASSERT_EQ(pair.active.send_dreq(), 0);
    expect(pair.server, dreq_received);
}

IB_UCM_TEST_P(Dialogue, AnUnansweredReqIsAnError) {
    pair.req.remote_cm_response_timeout = pair.path.packet_life_time = 8;
    pair.req.max_cm_retries = 2;
    pair.request();
    const Event event = expect(pair.client, req_error);
    EXPECT_EQ(event.send_status, response_timeout);
    EXPECT_EQ(event.present, 0U);
}

IB_UCM_TEST_P(Dialogue, AnUnansweredRepIsAnError) {
    pair.req.remote_cm_response_timeout = about_an_hour;
    pair.req.local_cm_response_timeout = 8;
    pair.req.max_cm_retries = 2;
    pair.request();
    pair.respond();
    EXPECT_EQ(expect(pair.server, rep_error).send_status, response_timeout);
}

IB_UCM_TEST_P(Dialogue, AnUnansweredDreqIsAnError) {
    pair.path.packet_life_time = 8;
    pair.connect_impatiently();
    ASSERT_EQ(pair.passive.send_dreq(), 0);
    expect(pair.client, dreq_received);
    EXPECT_EQ(expect(pair.server, dreq_error).send_status, response_timeout);
    expect(pair.server, timewait_exit);
}

IB_UCM_TEST_P(Dialogue, SidrCarriesAQuestionAndItsAnswer) {
    const Event question = pair.ask(pattern(216));
    EXPECT_EQ(question.uid, Pair::listener_uid);
    EXPECT_EQ(question.data, pattern(216));
    EXPECT_EQ(question.sidr_req.pkey, 0xffff);
    EXPECT_EQ(question.sidr_req.port, 1);

    abi::SidrRep terms{};
    terms.qpn = 0xfedcba;
    terms.qkey = 0x89abcdef;
    ASSERT_EQ(pair.passive.send_sidr_rep(terms, pattern(136), pattern(72, 'i')), 0);
    const Event answer = expect(pair.client, sidr_rep_received);
    EXPECT_EQ(answer.uid, Pair::active_uid);
    EXPECT_EQ(std::tuple(answer.sidr_rep.status, answer.sidr_rep.qpn, answer.sidr_rep.qkey),
              std::tuple(0U, terms.qpn, terms.qkey));
    EXPECT_EQ(answer.data, pattern(136));
    EXPECT_EQ(answer.info, pattern(72, 'i'));
}

IB_UCM_TEST_P(Dialogue, SidrCanBeRefusedOrGoUnanswered) {
    ASSERT_EQ(pair.active.send_sidr_req(fresh_service(), pair.path, 4000, 15), 0);
    EXPECT_EQ(expect(pair.client, sidr_rep_received).sidr_rep.status, sidr_unsupported);

    pair.ask();
    ASSERT_EQ(pair.passive.destroy().error, 0);
    EXPECT_EQ(expect(pair.client, sidr_rep_received).sidr_rep.status, sidr_reject);

    ASSERT_EQ(pair.active.send_sidr_req(pair.service, pair.path, 1, 2), 0);
    EXPECT_EQ(expect(pair.client, sidr_req_error).send_status, response_timeout);
}

IB_UCM_TEST_P(Dialogue, AMaskedListenerGetsItsRangeAndNothingElse) {
    constexpr uint64_t mask = ~uint64_t{0xf};
    const uint64_t base = fresh_service();
    const Id range(pair.server, 77);
    ASSERT_EQ(range.listen(base + 3, mask), 0);
    EXPECT_EQ(be64toh(range.attributes().value().service_id), base);
    EXPECT_EQ(be64toh(range.attributes().value().service_mask), mask);

    for (const uint64_t service : {base, base + 0xf}) {
        pair.req.sid = htobe64(service);
        EXPECT_EQ(pair.request().uid, 77U);
        EXPECT_EQ(be64toh(pair.passive.attributes().value().service_id), service);
        ASSERT_EQ(pair.passive.send_rej(), 0);
        expect(pair.client, rej_received);
    }
    for (const uint64_t service : {base - 1, base + 0x10}) {
        ASSERT_EQ(pair.active.send_req(req_terms(service, fresh_qpn()), pair.path), 0);
        EXPECT_EQ(expect(pair.client, rej_received).rej_reason, rej_invalid_service_id);
    }

    const Id other(pair.server);
    EXPECT_EQ(other.listen(base + 5), EBUSY);
    EXPECT_EQ(other.listen(base, mask << 4), EBUSY);
    EXPECT_EQ(other.listen(pair.service, mask), EBUSY);
    EXPECT_EQ(other.attributes().value().service_mask, UINT64_MAX);
    EXPECT_EQ(other.listen(base + 0x10, mask), 0);
}

IB_UCM_TEST_P(Dialogue, TheKernelAssignsServiceIds) {
    const Id first(pair.server, 77);
    const Id second(pair.server);
    EXPECT_EQ(first.listen(assign_service_id + 1), EINVAL);
    ASSERT_EQ(first.listen(assign_service_id, 0xff), 0);
    ASSERT_EQ(second.listen(assign_service_id), 0);

    const abi::AttrIdReply assigned = first.attributes().value();
    EXPECT_EQ(be64toh(assigned.service_id) >> 56, assign_service_id >> 56);
    EXPECT_EQ(assigned.service_mask, UINT64_MAX);
    EXPECT_NE(assigned.service_id, second.attributes().value().service_id);
    pair.req.sid = assigned.service_id;
    EXPECT_EQ(pair.request().uid, 77U);
}

// One side of a peer-to-peer connect. It never resends, so no timer can hide a lost REQ.
struct Peer {
    Peer(const std::string& device, const Path& way, uint64_t service)
        : channel(device), path(way), terms(req_terms(service, fresh_qpn())) {
        terms.peer_to_peer = 1;
        terms.remote_cm_response_timeout = about_an_hour;
    }

    void start() const { ucm::check(id.send_req(terms, path, std::to_string(terms.qpn))); }

    // Returns once the REJ for the service that nobody has yet was ignored.
    void start_alone() const {
        const int64_t before = drops("rx_unexpected");
        start();
        await("the REJ", [&] { return drops("rx_unexpected") > before; });
    }

    Channel channel;
    Id id{channel, 5};
    Path path;
    abi::Req terms;
};

class PeerToPeer : public MediumTest {
protected:
    // Between two devices the GUID decides, whatever the QP numbers are.
    PeerToPeer() {
        if (route.client != route.server) {
            std::swap(lesser.terms.qpn, greater.terms.qpn);
        }
    }

    static void finish(const Peer& yielding, const Peer& leading) {
        const Event request = expect(yielding.channel, req_received);
        EXPECT_EQ(request.id, yielding.id.handle());
        EXPECT_EQ(request.uid, 5U);
        EXPECT_EQ(request.req.remote_qpn, leading.terms.qpn);
        EXPECT_EQ(request.data, padded(std::to_string(leading.terms.qpn), 92));
        EXPECT_EQ(gid_text(request.req.primary_path.dgid), gid_text(yielding.path.dgid));

        ASSERT_EQ(yielding.id.send_rep(rep_terms(yielding.terms.qpn, 6)), 0);
        EXPECT_EQ(expect(leading.channel, rep_received).rep.remote_qpn, yielding.terms.qpn);
        ASSERT_EQ(leading.id.send_rtu(), 0);
        EXPECT_EQ(expect(yielding.channel, rtu_received).uid, 6U);
        EXPECT_EQ(yielding.id.qp_attr(qp_rtr).value().dest_qp_num, leading.terms.qpn);
        ASSERT_EQ(leading.id.send_dreq(), 0);
        expect(yielding.channel, dreq_received);
    }

    const uint64_t service = fresh_service();
    Peer lesser{route.client, route.out, service};
    Peer greater{route.server, route.back, service};
};
ON_BOTH_MEDIA(PeerToPeer);

IB_UCM_TEST_P(PeerToPeer, TheLesserSideYieldsIfItStartsFirst) {
    lesser.start_alone();
    greater.start();
    finish(lesser, greater);
}

IB_UCM_TEST_P(PeerToPeer, TheLesserSideYieldsIfItStartsLast) {
    greater.start_alone();
    lesser.start();
    finish(lesser, greater);
}

IB_UCM_TEST_P(PeerToPeer, BothMayStartAtOnce) {
    ucm::race([&] { lesser.start(); }, [&] { greater.start(); });
    finish(lesser, greater);
}

IB_UCM_TEST_P(PeerToPeer, OnOnePortNeitherMeetsItself) {
    Path loop = route.out;
    std::ranges::copy(loop.sgid, loop.dgid);
    loop.dlid = loop.slid;
    const Peer first(route.client, loop, service);
    const Peer second(route.client, loop, service);
    second.start_alone();
    first.start();
    finish(first, second);
}

IB_UCM_TEST_P(PeerToPeer, AnotherServiceIsNoPartner) {
    lesser.terms.remote_cm_response_timeout = lesser.path.packet_life_time = 8;
    lesser.terms.max_cm_retries = 2;
    greater.terms.sid = htobe64(fresh_service());
    greater.start_alone();
    lesser.start();
    EXPECT_EQ(expect(lesser.channel, req_error).send_status, response_timeout);
    EXPECT_EQ(greater.channel.get_event().error, EAGAIN);
}

} // namespace
} // namespace hawser::ib_ucm
