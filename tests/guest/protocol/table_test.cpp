// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Every message in every state of ib_cm, on both sides. rdma_ucm cannot hold an id in some states,
// and RoCE has no alternate paths, so these ids are ib_ucm's, on an InfiniBand port.
#include <algorithm>
#include <thread>

#include "ib_cm/proto/crossing.h"
#include "protocol/script.h"

namespace hawser::peer::native {
namespace {

using enum Stage;
using enum Input;

// What a message causes.
struct Effect {
    std::vector<Stage> stages;
    std::vector<Input> inputs;
    std::optional<Kind> answer;
    std::optional<Notice> event = std::nullopt;
    std::optional<Stage> next = std::nullopt;
    std::optional<Side> side = std::nullopt;
};

constexpr auto nothing = std::nullopt;

const std::vector<Stage> connected = {established, lap_idle,     lap_sent,
                                      lap_rcvd,    mra_lap_sent, mra_lap_rcvd};
// The kernel does not know the peer's id.
const std::vector<Stage> unacquainted = {listening, req_sent, mra_req_rcvd, sidr_req_sent};

// The first row that fits counts. With none, the message is ignored.
const std::vector<Effect> effects = {
    {unacquainted, {a_req}, nothing, Notice::req_received},
    {{sidr_req_rcvd}, {a_req}, nothing, Notice::req_received},
    {{mra_req_sent}, {a_req}, Kind::mra},
    {{rep_sent}, {a_req}, Kind::rep},
    {{idle, timewait, closing}, {a_req}, nothing, Notice::req_received},

    {connected, {a_rebooted_req}, Kind::rej, nothing, dreq_sent},
    {unacquainted, {a_rebooted_req}, nothing, Notice::req_received},
    {{idle, sidr_req_rcvd, timewait, closing}, {a_rebooted_req}, nothing, Notice::req_received},
    {{req_rcvd, mra_req_sent, rep_sent, mra_rep_rcvd, rep_rcvd, mra_rep_sent, dreq_sent, dreq_rcvd},
     {a_rebooted_req},
     Kind::rej},

    {{req_sent}, {an_mra_of_req}, nothing, Notice::mra_received, mra_req_rcvd},
    {{rep_sent}, {an_mra_of_rep}, nothing, Notice::mra_received, mra_rep_rcvd},
    {{lap_sent}, {an_mra_of_lap}, nothing, Notice::mra_received, mra_lap_rcvd},

    {{req_sent, mra_req_rcvd, req_rcvd, mra_req_sent, rep_sent, mra_rep_rcvd},
     {a_rej},
     nothing,
     Notice::rej_received,
     idle},
    // A peer that has said anything about a path has accepted the connection.
    {{rep_rcvd, mra_rep_sent, established, lap_sent, dreq_sent},
     {a_rej},
     nothing,
     Notice::rej_received,
     timewait},

    {{req_sent, mra_req_rcvd}, {a_rep}, nothing, Notice::rep_received, rep_rcvd},
    {{mra_rep_sent}, {a_rep}, Kind::mra},
    {{idle}, {a_rep}, Kind::rej},
    {{idle}, {an_mra_of_req}, Kind::rej, nothing, nothing, Side::active},
    {connected, {a_rep}, Kind::rtu, nothing, nothing, Side::active},

    {{rep_sent, mra_rep_rcvd}, {an_rtu}, nothing, Notice::rtu_received, established},

    {unacquainted, {a_dreq}, Kind::drep},
    {{idle, timewait}, {a_dreq}, Kind::drep},
    {connected, {a_dreq}, nothing, Notice::dreq_received, dreq_rcvd},
    {{rep_sent, mra_rep_rcvd, dreq_sent}, {a_dreq}, nothing, Notice::dreq_received, dreq_rcvd},

    {{dreq_sent, dreq_rcvd}, {a_drep}, nothing, Notice::drep_received, timewait},

    {{closing}, {a_dreq}, Kind::drep, nothing, gone},
    {{closing}, {a_drep, a_rej}, nothing, nothing, gone},

    {{sidr_req_sent}, {a_sidr_rep}, nothing, Notice::sidr_rep_received, idle},

    {{established}, {a_lap, another_lap}, nothing, Notice::lap_received, lap_rcvd},
    {{mra_lap_sent}, {a_lap, another_lap}, Kind::mra},
    {{lap_idle}, {a_lap}, Kind::apr},
    {{lap_idle}, {another_lap}, nothing, Notice::lap_received, lap_rcvd},

    {{lap_sent, mra_lap_rcvd}, {an_apr}, nothing, Notice::apr_received, lap_idle},
};

template <typename T> bool has(const std::vector<T>& some, T one) {
    return std::find(some.begin(), some.end(), one) != some.end();
}

Effect effect_of(Place place, Input input) {
    if (input == a_sidr_req && place.stage != sidr_req_rcvd) {
        return {{}, {}, nothing, Notice::sidr_req_received};
    }
    for (const Effect& effect : effects) {
        if (has(effect.stages, place.stage) && has(effect.inputs, input) &&
            effect.side.value_or(place.side) == place.side) {
            return effect;
        }
    }
    return {};
}

std::vector<Place> places() {
    std::vector<Place> all;
    for (const Stage stage : {req_sent, mra_req_rcvd, rep_rcvd, mra_rep_sent, sidr_req_sent}) {
        all.push_back({Side::active, stage});
    }
    for (const Stage stage :
         {listening, req_rcvd, mra_req_sent, rep_sent, mra_rep_rcvd, sidr_req_rcvd}) {
        all.push_back({Side::passive, stage});
    }
    for (const Stage stage : {idle, established, lap_idle, lap_sent, lap_rcvd, mra_lap_sent,
                              mra_lap_rcvd, dreq_sent, dreq_rcvd, timewait, closing}) {
        all.push_back({Side::active, stage});
        all.push_back({Side::passive, stage});
    }
    return all;
}

class Table : public Script, public testing::WithParamInterface<Place> {
protected:
    const Stage stage = GetParam().stage;

    void expect_effect(Talk& talk, Input input, const Effect& effect) {
        SCOPED_TRACE(input);
        // The consumer has a second to answer a DREQ, and only then is its QP stale.
        if (input == a_rebooted_req && stage == dreq_rcvd) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1200));
        }
        // Any sooner, it would count as a resend that crossed the REJ.
        if (input == a_req && stage == idle) {
            std::this_thread::sleep_for(std::chrono::milliseconds(2 * CM_CROSSING_MS));
        }
        const Message message = talk.say(input);
        send(message);
        if (input == a_rebooted_req && effect.answer) {
            const auto answers =
                effect.next ? hear_all({Kind::rej, Kind::dreq}) : hear_all({Kind::rej});
            EXPECT_EQ(answers.front()[rej::reason], rej::stale_connection);
            EXPECT_EQ(answers.front()[remote_id], message[local_id]);
        } else if (effect.answer) {
            EXPECT_EQ(hear(*effect.answer)[remote_id], talk.remote.id);
        }
        if (effect.event == Notice::req_received || effect.event == Notice::sidr_req_received) {
            ib_ucm::Id child = ib_ucm::Id::adopt(file, notice(*effect.event).id);
            EXPECT_NE(child.handle(), talk.local.handle());
            ucm::check(child.destroy().error);
            hear(input == a_sidr_req ? Kind::sidr_rep : Kind::rej);
        } else if (effect.event) {
            EXPECT_EQ(notice(*effect.event).id, talk.local.handle());
        }
        EXPECT_TRUE(quiet());

        // A copy may be answered, but changes nothing more.
        if (effect.next) {
            send(message);
            ignore_answers();
            EXPECT_TRUE(quiet());
        }
        EXPECT_EQ(stage_of(talk), name(effect.next.value_or(stage)));
    }

    std::optional<Subject> subject_of_rejection() const {
        if (has({req_rcvd, mra_req_sent}, stage)) {
            return about_req;
        }
        if (has({rep_rcvd, mra_rep_sent}, stage)) {
            return about_rep;
        }
        if (has({req_sent, mra_req_rcvd, rep_sent, mra_rep_rcvd}, stage)) {
            return about_other;
        }
        return nothing;
    }

    std::optional<Kind> farewell() const {
        if (subject_of_rejection()) {
            return Kind::rej;
        }
        if (has(connected, stage)) {
            return Kind::dreq;
        }
        if (has({dreq_rcvd, sidr_req_rcvd}, stage)) {
            return stage == dreq_rcvd ? Kind::drep : Kind::sidr_rep;
        }
        return nothing;
    }

    void expect_rejection(Subject subject) {
        const Talk talk = reach(GetParam());
        ASSERT_EQ(talk.local.send_rej(0x1234, "sorry"), 0);
        const Message rej = hear(Kind::rej);
        EXPECT_EQ(rej[rej::reason], 0x1234U);
        EXPECT_EQ(rej[rej::subject], subject);
        EXPECT_EQ(rej[rej::data], ucm::padded("sorry", rej::data.size));
        EXPECT_EQ(talk.local.send_rej(), EINVAL);
    }
};

HAWSER_ONLY_TEST_P(Table, EachMessageARejectAndADestroy, "ib-ucm") {
    // A destroyed id soon resends its DREQ, so each message gets a new one.
    std::vector<Input> harmless;
    for (int number = 0; number <= static_cast<int>(an_apr); ++number) {
        const auto input = static_cast<Input>(number);
        const Effect effect = effect_of(GetParam(), input);
        if (effect.next || stage == closing) {
            Talk talk = reach(GetParam());
            expect_effect(talk, input, effect);
            finish(talk);
        } else {
            harmless.push_back(input);
        }
    }
    if (stage == closing) {
        return;
    }

    Talk talk = reach(GetParam());
    for (const Input input : harmless) {
        expect_effect(talk, input, effect_of(GetParam(), input));
    }
    if (!subject_of_rejection()) {
        EXPECT_EQ(talk.local.send_rej(), EINVAL);
    }

    // No timer of these ids runs out for minutes, so a destroy that waited would be noticed.
    ucm::check(talk.local.destroy().error);
    if (const auto kind = farewell()) {
        hear(*kind);
    }
    EXPECT_TRUE(quiet());
    finish(talk);

    if (const auto subject = subject_of_rejection()) {
        expect_rejection(*subject);
    }
}

INSTANTIATE_TEST_SUITE_P(, Table, testing::ValuesIn(places()), testing::PrintToStringParamName());

} // namespace
} // namespace hawser::peer::native
