// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The stress checker of ib_ucm, fed with histories that are right and histories that are wrong.
#include "tools/stress/ib_model.h"

#include <map>
#include <set>

#include "history.h"
#include "lib/ib_ucm.h"

namespace hawser::stress {
namespace {

constexpr uint32_t event_count = static_cast<uint32_t>(ib_ucm::EventType::sidr_rep_received) + 1;

const std::string ib_client_up = "connect REP_RECEIVED confirm ";
const std::string ib_server_up = "+requested accept RTU_RECEIVED ";

class IbHistory : public HistoryTest<IbModel> {
protected:
    std::set<std::string> events_taken_after(const std::string& history) const {
        std::set<std::string> taken;
        for (uint32_t number = 0; number < event_count; number++) {
            const std::string event(name(ib_ucm::EventType{number}));
            if (!play(history + "+removing +peer_leaves " + event).starts_with("id:")) {
                taken.insert(event);
            }
        }
        return taken;
    }

private:
    bool play_event(IbModel& model, const std::string& event, int,
                    const Circumstances& now) const override {
        if (event == "hang-up") {
            model.hung_up(now);
            return true;
        }
        for (uint32_t type = 0; type < event_count; type++) {
            if (name(ib_ucm::EventType{type}) == event) {
                model.got(ib_ucm::EventType{type}, now);
                return true;
            }
        }
        return false;
    }
};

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
    {"established", {ib_client_up, {"DREQ_RECEIVED", "REJ_RECEIVED"}}},
    {"disconnecting",
     {ib_server_up + "disconnect ",
      {"DREP_RECEIVED", "DREQ_RECEIVED", "REJ_RECEIVED", "DREQ_ERROR"}}},
    {"disconnected", {ib_client_up + "+peer_leaves DREQ_RECEIVED ", {}}},
    {"timewait", {ib_client_up + "+peer_leaves DREQ_RECEIVED disconnect ", {"TIMEWAIT_EXIT"}}},
    {"timewait_over", {ib_client_up + "disconnect DREP_RECEIVED TIMEWAIT_EXIT ", {}}},
    {"rejected", {"connect +peer_leaves REJ_RECEIVED ", {}}},
};

TEST_F(IbHistory, CatchesEveryEventThatIsOutOfOrder) {
    for (const auto& [state, row] : states) {
        EXPECT_EQ(play(row.history), state);
        EXPECT_EQ(events_taken_after(row.history), row.events) << state;
    }
}

TEST_F(IbHistory, WantsAHangUpInEveryStateAndNothingAfterIt) {
    for (const auto& [state, row] : states) {
        EXPECT_EQ(play(row.history + "+removing hang-up +gone"), "removed") << state;
        expect_complaint(row.history + "+removing +gone", "no hang-up in state " + state);
        expect_complaint(row.history + "hang-up",
                         "a hang-up while its device was not being removed");
        EXPECT_TRUE(events_taken_after(row.history + "+removing hang-up ").empty()) << state;
    }
}

TEST_F(IbHistory, CatchesAnEventThatNothingCaused) {
    const auto uncaused = [this](const std::string& history, const std::string& what) {
        expect_complaint(history, what + ", with nothing to cause it");
    };
    uncaused(ib_client_up + "DREQ_RECEIVED", "DREQ_RECEIVED in state established");
    uncaused("+requested REJ_RECEIVED", "REJ_RECEIVED in state requested");
    uncaused("connect +peer_leaves REQ_ERROR", "REQ_ERROR in state connecting");
    uncaused("connect +peer_refuses REP_RECEIVED", "REP_RECEIVED in state connecting");
    uncaused(ib_client_up + "disconnect +peer_leaves DREQ_ERROR",
             "DREQ_ERROR in state disconnecting");
}

TEST_F(IbHistory, TakesOneMra) {
    expect_complaint("connect MRA_RECEIVED MRA_RECEIVED", "a second MRA_RECEIVED");
}

TEST_F(IbHistory, FollowsTwoDisconnectsThatCross) {
    const std::string crossed = ib_client_up + "disconnect +peer_leaves DREQ_RECEIVED ";
    EXPECT_EQ(play(crossed + "disconnect"), "timewait");
    EXPECT_EQ(play(crossed + "disconnect:22 DREP_RECEIVED"), "timewait");
}

TEST_F(IbHistory, ExcusesAFailedCallOnlyWithACause) {
    expect_complaint("+peer_leaves connect:22", "connect failed: Invalid argument");
    expect_complaint("+requested accept:22", "accept failed: Invalid argument");
    expect_complaint("+requested +peer_leaves accept:6",
                     "accept failed: No such device or address");
    expect_complaint(ib_client_up + "+peer_leaves DREQ_RECEIVED disconnect:22",
                     "disconnect failed: Invalid argument");
    EXPECT_EQ(play("+requested +peer_leaves accept:22 REJ_RECEIVED"), "rejected");
    EXPECT_EQ(play("+removing connect:6 hang-up"), "removed");
}

} // namespace
} // namespace hawser::stress
