// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The stress checker of ib_ucm, fed with histories that are right and histories that are wrong.
#include "tools/stress/ib_model.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "lib/ib_ucm.h"
#include "lib/text.h"

namespace hawser::stress {
namespace {

constexpr uint32_t event_count = static_cast<uint32_t>(ib_ucm::EventType::sidr_rep_received) + 1;

const std::string client_up = "connect REP_RECEIVED confirm ";
const std::string server_up = "+requested accept RTU_RECEIVED ";

void play_word(IbModel& model, const std::string& word, const Circumstances& now) {
    const std::vector<std::string> parts = split(word, ':');
    for (int call = 0; call <= static_cast<int>(Call::disconnect); call++) {
        if (name(static_cast<Call>(call)) == parts[0]) {
            model.called(static_cast<Call>(call), parts.size() > 1 ? std::stoi(parts[1]) : 0, now);
            return;
        }
    }
    for (uint32_t event = 0; event < event_count; event++) {
        if (name(ib_ucm::EventType{event}) == word) {
            model.got(ib_ucm::EventType{event}, now);
            return;
        }
    }
    throw std::logic_error("unknown word " + word);
}

// A history is calls, with ":errno" if they fail, and events. Words that begin with "+" change
// the circumstances. Returns the final state's name, or the complaint.
std::string play(const std::string& history) {
    IbModel model("id", history.starts_with("+requested") ? State::requested : State::idle);
    Circumstances now;
    try {
        for (const std::string& word : split(history, ' ')) {
            now.removing |= word == "+removing";
            now.peer_leaves |= word == "+peer_leaves";
            now.peer_accepts &= word != "+peer_refuses";
            if (word == "+gone") {
                model.device_gone();
            } else if (word == "hang-up") {
                model.hung_up(now);
            } else if (word[0] != '+') {
                play_word(model, word, now);
            }
        }
    } catch (const Violation& violation) {
        return violation.what();
    }
    return std::string(name(model.state()));
}

void expect_complaint(const std::string& history, const std::string& complaint) {
    const std::string result = play(history);
    EXPECT_TRUE(result.starts_with("id: " + complaint + ";")) << history << "\ngave: " << result;
}

struct Row {
    std::string history;
    std::set<std::string> events; // Those that may follow, given every excuse.
};

const std::map<std::string, Row> states = {
    {"idle", {"", {}}},
    {"listening", {"listen REQ_RECEIVED REQ_RECEIVED ", {"REQ_RECEIVED"}}},
    {"connecting", {"connect ", {"MRA_RECEIVED", "REP_RECEIVED", "REJ_RECEIVED", "REQ_ERROR"}}},
    {"responded", {"connect MRA_RECEIVED REP_RECEIVED ", {"REJ_RECEIVED"}}},
    {"requested", {"+requested ask_for_time ", {"REJ_RECEIVED"}}},
    {"refused", {"connect REP_RECEIVED reject ", {}}},
    {"accepting",
     {"+requested accept ", {"RTU_RECEIVED", "REJ_RECEIVED", "DREQ_RECEIVED", "REP_ERROR"}}},
    {"established", {client_up, {"DREQ_RECEIVED", "REJ_RECEIVED"}}},
    {"disconnecting",
     {server_up + "disconnect ", {"DREP_RECEIVED", "DREQ_RECEIVED", "REJ_RECEIVED", "DREQ_ERROR"}}},
    {"disconnected", {client_up + "+peer_leaves DREQ_RECEIVED ", {}}},
    {"timewait", {client_up + "+peer_leaves DREQ_RECEIVED disconnect ", {"TIMEWAIT_EXIT"}}},
    {"timewait_over", {client_up + "disconnect DREP_RECEIVED TIMEWAIT_EXIT ", {}}},
    {"rejected", {"connect +peer_leaves REJ_RECEIVED ", {}}},
};

std::set<std::string> events_taken_after(const std::string& history) {
    std::set<std::string> taken;
    for (uint32_t number = 0; number < event_count; number++) {
        const std::string event(name(ib_ucm::EventType{number}));
        if (!play(history + "+removing +peer_leaves " + event).starts_with("id:")) {
            taken.insert(event);
        }
    }
    return taken;
}

TEST(IbModel, CatchesEveryEventThatIsOutOfOrder) {
    for (const auto& [state, row] : states) {
        EXPECT_EQ(play(row.history), state);
        EXPECT_EQ(events_taken_after(row.history), row.events) << state;
    }
}

TEST(IbModel, WantsAHangUpInEveryStateAndNothingAfterIt) {
    for (const auto& [state, row] : states) {
        EXPECT_EQ(play(row.history + "+removing hang-up +gone"), "removed") << state;
        expect_complaint(row.history + "+removing +gone", "no hang-up in state " + state);
        expect_complaint(row.history + "hang-up",
                         "a hang-up while its device was not being removed");
        EXPECT_TRUE(events_taken_after(row.history + "+removing hang-up ").empty()) << state;
    }
}

TEST(IbModel, CatchesAnEventThatNothingCaused) {
    const auto uncaused = [](const std::string& history, const std::string& what) {
        expect_complaint(history, what + ", with nothing to cause it");
    };
    uncaused(client_up + "DREQ_RECEIVED", "DREQ_RECEIVED in state established");
    uncaused("+requested REJ_RECEIVED", "REJ_RECEIVED in state requested");
    uncaused("connect +peer_leaves REQ_ERROR", "REQ_ERROR in state connecting");
    uncaused("connect +peer_refuses REP_RECEIVED", "REP_RECEIVED in state connecting");
    uncaused(client_up + "disconnect +peer_leaves DREQ_ERROR", "DREQ_ERROR in state disconnecting");
}

TEST(IbModel, TakesOneMra) {
    expect_complaint("connect MRA_RECEIVED MRA_RECEIVED", "a second MRA_RECEIVED");
}

TEST(IbModel, FollowsTwoDisconnectsThatCross) {
    const std::string crossed = client_up + "disconnect +peer_leaves DREQ_RECEIVED ";
    EXPECT_EQ(play(crossed + "disconnect"), "timewait");
    EXPECT_EQ(play(crossed + "disconnect:22 DREP_RECEIVED"), "timewait");
}

TEST(IbModel, ExcusesAFailedCallOnlyWithACause) {
    expect_complaint("+peer_leaves connect:22", "connect failed: Invalid argument");
    expect_complaint("+requested accept:22", "accept failed: Invalid argument");
    expect_complaint("+requested +peer_leaves accept:6",
                     "accept failed: No such device or address");
    expect_complaint(client_up + "+peer_leaves DREQ_RECEIVED disconnect:22",
                     "disconnect failed: Invalid argument");
    EXPECT_EQ(play("+requested +peer_leaves accept:22 REJ_RECEIVED"), "rejected");
    EXPECT_EQ(play("+removing connect:6 hang-up"), "removed");
}

} // namespace
} // namespace hawser::stress
