// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Every message and every local call in every state that an application can hold an id in.
#include <algorithm>

#include "support/dialogue.h"

namespace hawser::peer {
namespace {

using enum State;

const std::vector<State> states = {
    req_sent, req_acknowledged, rep_received,         active_established, req_received,
    rep_sent, rep_acknowledged, passive_established,  dreq_sent,          dreq_received,
    timewait, active_dreq_sent, active_dreq_received, active_timewait,
};

bool is_one_of(State state, const std::vector<State>& some) {
    return std::ranges::find(some, state) != some.end();
}

bool awaits_rep(State state) {
    return is_one_of(state, {req_sent, req_acknowledged});
}

// What a message causes.
struct Reaction {
    std::vector<State> states;
    Kind input;
    std::optional<Kind> answer;
    std::optional<EventType> event;
    // Whether the connection is in another state afterwards.
    bool moves = false;
};

constexpr auto none = std::nullopt;

// A pair that is not listed is ignored. Repeated requests have tests of their own.
const std::vector<Reaction> reactions = {
    {{req_sent, req_acknowledged}, Kind::rep, none, EventType::connect_response, true},
    {{rep_received}, Kind::rep, Kind::mra, none},
    {{active_established}, Kind::rep, Kind::rtu, none},

    {{rep_sent, rep_acknowledged}, Kind::rtu, none, EventType::established, true},

    {{req_sent, req_acknowledged, rep_received, active_established, rep_sent, rep_acknowledged,
      passive_established, dreq_sent},
     Kind::rej,
     none,
     EventType::rejected,
     true},
    // An id that was never accepted has no events.
    {{req_received}, Kind::rej, none, none, true},

    // Until the REP, the peer's id is unknown, and a DREQ for an unknown id is answered.
    {{req_sent, req_acknowledged, timewait}, Kind::dreq, Kind::drep, none},
    {{active_established, rep_sent, rep_acknowledged, passive_established, dreq_sent},
     Kind::dreq,
     none,
     EventType::disconnected,
     true},

    {{dreq_sent}, Kind::drep, none, EventType::disconnected, true},
    {{dreq_received}, Kind::drep, none, none, true},
};

Reaction reaction_to(State state, Kind input) {
    if (state == passive_established && input == Kind::rep && !deviates("repeat-answer")) {
        return {{}, input, Kind::rtu, none};
    }
    const auto found = std::ranges::find_if(reactions, [&](const Reaction& reaction) {
        return reaction.input == input && is_one_of(state, reaction.states);
    });
    return found != reactions.end() ? *found : Reaction{{}, input, none, none};
}

Message build(Kind kind, State state, const Exchange& remote) {
    const Subject subject = awaits_rep(state) ? about_req : about_rep;
    switch (kind) {
    case Kind::mra:
        return remote.mra(subject);
    case Kind::rej:
        return remote.rej(subject);
    case Kind::rep:
        return remote.rep();
    case Kind::dreq:
        return remote.dreq();
    case Kind::sidr_rep:
        return remote.sidr_rep(ucm::udp_qkey);
    default:
        return remote.message(kind);
    }
}

class InState : public Dialogue, public testing::WithParamInterface<State> {
protected:
    static State phase() { return phase_of(GetParam()); }

    // The REJ that the kernel's side sends in this state, if it may send one.
    static std::optional<Message> rejection(const Exchange& remote) {
        const Message rej = remote.from_kernel(Kind::rej).with(rej::reason, rej::consumer);
        switch (phase()) {
        case req_sent:
        case req_acknowledged:
            return rej.with(rej::subject, about_other).with(remote_id, 0);
        case req_received:
            return rej.with(rej::subject, about_req);
        case rep_received:
            return rej.with(rej::subject, about_rep);
        case rep_sent:
        case rep_acknowledged:
            return rej.with(rej::subject, about_other);
        default:
            return none;
        }
    }

    // What a destroy in this state tells the peer.
    static std::optional<Message> farewell(const Exchange& remote) {
        if (awaits_rep(phase())) {
            return rejection(remote)
                ->with(rej::reason, rej::timeout)
                .with(rej::info_length, 8)
                .with(rej::info_guid, host_guid());
        }
        if (is_one_of(phase(), {active_established, passive_established})) {
            return remote.from_kernel(Kind::dreq).with(dreq::remote_qpn, remote.qpn);
        }
        if (phase() == dreq_received) {
            return remote.from_kernel(Kind::drep);
        }
        return rejection(remote);
    }

    void expect_farewell(Connection& connection) {
        ucm::check(connection.local.destroy().error);
        if (auto expected = farewell(connection.remote)) {
            const Message message = peer.expect(expected->kind());
            if (message.kind() == Kind::dreq) {
                expected = expected->with(header::transaction, message[header::transaction]);
            }
            EXPECT_EQ(message, as_sent(*expected, message));
        }
        EXPECT_TRUE(silence());
    }
};

// A destroy that waited for the peer would last for minutes here.
TEST_P(InState, DestroyTellsThePeerAndDoesNotWait) {
    Connection connection = reach(GetParam());
    expect_farewell(connection);

    // Whatever the peer still had on its way finds nobody. A REP and a DREQ are answered,
    // and so is the MRA for a REQ.
    const Exchange& remote = connection.remote;
    for (const Kind kind : {Kind::mra, Kind::rep, Kind::rtu, Kind::drep, Kind::rej}) {
        peer.send(build(kind, phase(), remote));
    }
    if (deviates("orphan-reply")) {
        const Message unknown = remote.from_kernel(Kind::rej).with(rej::reason, rej::invalid_id);
        const std::vector refusal = {unknown.with(rej::subject, about_rep)};
        const auto collect_answers = [&] {
            std::vector<Message> answers = collect(peer);
            for (Message& answer : answers) {
                answer = as_sent(answer, unknown);
            }
            return answers;
        };
        if (awaits_rep(phase())) {
            const auto answers = collect_answers();
            EXPECT_EQ(answers.size(), 2U);
            EXPECT_EQ(std::ranges::count(answers, refusal.front()), 1);
            EXPECT_EQ(std::ranges::count(answers, unknown.with(rej::subject, about_other)), 1);
        }
        // An id that was connected lasts until the DREP, and ignores the REP before that.
        if (const auto answers = collect_answers(); !answers.empty()) {
            EXPECT_EQ(answers, refusal);
        }
        peer.send(remote.rep());
        EXPECT_EQ(collect_answers(), refusal);
    }
    EXPECT_TRUE(silence());
    peer.send(remote.dreq());
    EXPECT_EQ(peer.expect(Kind::drep), remote.from_kernel(Kind::drep));
}

TEST_P(InState, EachMessageHasItsEffectOnce) {
    for (const Kind kind :
         {Kind::mra, Kind::rej, Kind::rep, Kind::rtu, Kind::dreq, Kind::drep, Kind::sidr_rep}) {
        SCOPED_TRACE(kind);
        const Reaction reaction = reaction_to(phase(), kind);
        Connection connection = reach(GetParam());
        const Message message = build(kind, phase(), connection.remote);
        peer.send(message);
        if (reaction.answer) {
            const Message answer = peer.expect(*reaction.answer);
            EXPECT_EQ(answer[local_id], connection.remote.kernel_id);
            EXPECT_EQ(answer[remote_id], connection.remote.id);
            EXPECT_EQ(answer[header::transaction], connection.remote.transaction);
        }
        if (reaction.event) {
            EXPECT_EQ(expect_event(*reaction.event).id, connection.local.handle());
        }
        EXPECT_TRUE(silence());

        // A duplicate may be answered, but the application hears nothing of it.
        peer.send(message);
        const auto answers = collect(peer);
        EXPECT_FALSE(channel.readable());
        if (reaction.moves) {
            EXPECT_LE(answers.size(), 1U);
            ucm::check(connection.local.destroy().error);
            collect(peer);
        } else {
            EXPECT_EQ(answers.size(), reaction.answer ? 1U : 0U);
            expect_farewell(connection);
        }
        // An unanswered DREQ would be resent into a later round.
        peer.send(connection.remote.drep());
    }
}

TEST_P(InState, RequestsAndMessagesAboutPathsLeaveItAlone) {
    Connection connection = reach(GetParam());
    const Exchange& remote = connection.remote;
    for (const Message& message :
         {remote.message(Kind::lap), remote.message(Kind::apr), remote.mra(about_other)}) {
        peer.send(message);
    }
    EXPECT_TRUE(silence());
    peer.send(remote.sidr_req(service));
    EXPECT_EQ(peer.expect(Kind::sidr_rep)[sidr_rep::status], sidr_rep::rejected);

    // On the passive side this is a copy. On the active side it has the numbers of the peer's REP.
    peer.send(overdue(remote.req(service)));
    if (phase() == req_received) {
        peer.expect(Kind::mra);
    } else if (phase() == rep_sent && deviates("repeat-answer")) {
        peer.expect(Kind::rep);
    } else if (awaits_rep(phase()) || phase() == timewait) {
        ucm::check(ucm::Id::adopt(channel, expect_event(EventType::connect_request).id).reject());
        peer.expect(Kind::rej);
    }
    EXPECT_TRUE(silence());
    expect_farewell(connection);
    peer.send(remote.drep());
}

TEST_P(InState, DisconnectSendsWhatIsDue) {
    Connection connection = reach(GetParam());
    EXPECT_EQ(connection.local.disconnect(), 0);
    if (is_one_of(phase(), {active_established, passive_established})) {
        peer.expect(Kind::dreq);
    } else if (phase() == dreq_received) {
        peer.expect(Kind::drep);
    }
    EXPECT_EQ(connection.local.disconnect(), 0);
    EXPECT_TRUE(silence());
}

INSTANTIATE_TEST_SUITE_P(, InState, testing::ValuesIn(states), testing::PrintToStringParamName());

using NothingUnanswered = InState;

TEST_P(NothingUnanswered, RejectIsSentOrRefused) {
    Connection connection = reach(GetParam());
    const auto expected = rejection(connection.remote);
    EXPECT_EQ(connection.local.reject("sorry"), expected ? 0 : EINVAL);
    if (expected) {
        const Message rej = peer.expect(Kind::rej);
        EXPECT_EQ(rej, as_sent(expected->with(rej::data, "sorry"), rej));
        EXPECT_EQ(connection.local.reject(), EINVAL);
        ucm::check(connection.local.destroy().error);
        EXPECT_TRUE(silence());
    } else {
        expect_farewell(connection);
    }
}

INSTANTIATE_TEST_SUITE_P(, NothingUnanswered,
                         testing::Values(rep_received, active_established, req_received,
                                         passive_established, dreq_sent, dreq_received, timewait),
                         testing::PrintToStringParamName());

// On stock, the destroy that ends each of these would wait until the resends had run out.
using Unanswered = InState;

HAWSER_ONLY_TEST_P(Unanswered, RejectIsSent, "reject-ends-resends") {
    Connection connection = reach(GetParam());
    EXPECT_EQ(connection.local.reject("sorry"), 0);
    const Message rej = peer.expect(Kind::rej);
    EXPECT_EQ(rej, as_sent(rejection(connection.remote)->with(rej::data, "sorry"), rej));
    ucm::check(connection.local.destroy().error);
    EXPECT_TRUE(silence());
}

INSTANTIATE_TEST_SUITE_P(, Unanswered,
                         testing::Values(req_sent, req_acknowledged, rep_sent, rep_acknowledged),
                         testing::PrintToStringParamName());

} // namespace
} // namespace hawser::peer
