// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The stress checker of librdmacm, fed with histories that are right and histories that are wrong.
#include "tools/stress/rdma_model.h"

#include <map>
#include <set>

#include "history.h"
#include "lib/cm.h"

namespace hawser::stress {
namespace {

const std::string connecting = "resolve_addr ADDR_RESOLVED resolve_route ROUTE_RESOLVED connect ";
const std::string client_up = connecting + "ESTABLISHED ";
const std::string server_up = "+requested accept ESTABLISHED ";

class RdmaHistory : public HistoryTest<RdmaModel> {
    bool play_event(RdmaModel& model, const std::string& event, int status,
                    const Circumstances& now) const override {
        for (int type = 0; type <= RDMA_CM_EVENT_TIMEWAIT_EXIT; type++) {
            if (cm::event_name(static_cast<rdma_cm_event_type>(type)) == event) {
                model.got(static_cast<rdma_cm_event_type>(type), status, now);
                return true;
            }
        }
        return false;
    }
};

// A history that leads to each state of an id that is bound to a device.
const std::map<std::string, std::string> bound_histories = {
    {"bound", "bind "},
    {"listening", "bind listen CONNECT_REQUEST CONNECT_REQUEST "},
    {"resolving_addr", "bind resolve_addr "},
    {"addr_resolved", "resolve_addr ADDR_RESOLVED "},
    {"resolving_route", "resolve_addr ADDR_RESOLVED resolve_route "},
    {"route_resolved", "resolve_addr ADDR_RESOLVED resolve_route ROUTE_RESOLVED "},
    {"connecting", connecting},
    {"responded", connecting + "CONNECT_RESPONSE "},
    {"accepting", "+requested accept "},
    {"established", client_up},
    {"disconnecting", server_up + "disconnect "},
    {"disconnected", client_up + "+peer_leaves DISCONNECTED disconnect "},
    {"timewait_over", client_up + "disconnect DISCONNECTED TIMEWAIT_EXIT "},
    {"rejected", connecting + "+peer_leaves REJECTED:28 "},
    {"failed", connecting + "+peer_leaves CONNECT_ERROR:-1 "},
};

TEST_F(RdmaHistory, TakesOneRemovalInEachBoundState) {
    for (const auto& [state, history] : bound_histories) {
        EXPECT_EQ(play(history), state);
        EXPECT_EQ(play(history + "+removing DEVICE_REMOVAL +gone"), "removed") << state;
    }
}

TEST_F(RdmaHistory, CatchesAMissingRemoval) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "+removing +gone", "no DEVICE_REMOVAL in state " + state);
    }
}

TEST_F(RdmaHistory, CatchesASecondRemoval) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "+removing DEVICE_REMOVAL DEVICE_REMOVAL",
                         "DEVICE_REMOVAL after DEVICE_REMOVAL");
    }
}

TEST_F(RdmaHistory, CatchesARemovalOfADeviceThatStays) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "DEVICE_REMOVAL",
                         "DEVICE_REMOVAL while its device was not being removed");
    }
}

TEST_F(RdmaHistory, CatchesAnEventAfterTheRemoval) {
    expect_complaint(client_up + "+removing DEVICE_REMOVAL DISCONNECTED",
                     "DISCONNECTED after DEVICE_REMOVAL");
    expect_complaint("bind listen +removing DEVICE_REMOVAL CONNECT_REQUEST",
                     "CONNECT_REQUEST after DEVICE_REMOVAL");
}

TEST_F(RdmaHistory, OwesNoRemovalToAnIdWithoutADeviceOrAnOwnerAndCatchesOne) {
    const std::map<std::string, std::string> histories = {
        {"idle", ""},
        {"resolving_addr", "resolve_addr"},
        {"listening_any", "listen_any CONNECT_REQUEST"},
        {"requested", "+requested"},
        {"refused", "+requested reject"},
    };
    for (const auto& [state, history] : histories) {
        EXPECT_EQ(play(history + " +removing +gone"), state);
        expect_complaint(history + " +removing DEVICE_REMOVAL",
                         "DEVICE_REMOVAL in state " + state + ", which gets none");
    }
}

TEST_F(RdmaHistory, LeavesTheRemovalOpenWhereLibrdmacmHidesTheBinding) {
    for (const std::string history : {"+removing bind:6", "+removing resolve_addr ADDR_ERROR:-1"}) {
        EXPECT_FALSE(play(history + " +gone").starts_with("id:")) << history;
        EXPECT_EQ(play(history + " DEVICE_REMOVAL +gone"), "removed");
    }
    expect_complaint("bind resolve_addr +removing ADDR_ERROR:-19 +gone",
                     "no DEVICE_REMOVAL in state failed");
}

// Even with every excuse at once, a state takes only the events that are listed here.
TEST_F(RdmaHistory, CatchesEveryEventThatIsOutOfOrder) {
    const std::map<std::string, std::set<std::string>> allowed = {
        {"listening", {"CONNECT_REQUEST"}},
        {"resolving_addr", {"ADDR_RESOLVED", "ADDR_ERROR"}},
        {"resolving_route", {"ROUTE_RESOLVED", "ROUTE_ERROR"}},
        {"connecting",
         {"ESTABLISHED", "CONNECT_RESPONSE", "REJECTED", "CONNECT_ERROR", "UNREACHABLE"}},
        {"responded", {"REJECTED"}},
        {"accepting", {"ESTABLISHED", "REJECTED", "DISCONNECTED", "UNREACHABLE"}},
        {"established", {"DISCONNECTED", "REJECTED"}},
        {"disconnecting", {"DISCONNECTED", "REJECTED"}},
        {"disconnected", {"TIMEWAIT_EXIT"}},
    };
    auto histories = bound_histories;
    histories["requested"] = "+requested ";
    histories["refused"] = "+requested reject ";
    for (const auto& [state, history] : histories) {
        std::set<std::string> taken;
        for (int number = 0; number <= RDMA_CM_EVENT_TIMEWAIT_EXIT; number++) {
            const std::string event(cm::event_name(static_cast<rdma_cm_event_type>(number)));
            for (const char* status : {":0", ":28", ":-110"}) {
                if (!play(history + "+removing +peer_leaves " + event + status)
                         .starts_with("id:")) {
                    taken.insert(event);
                }
            }
        }
        taken.erase("DEVICE_REMOVAL");
        EXPECT_EQ(taken, allowed.contains(state) ? allowed.at(state) : std::set<std::string>{})
            << state;
    }
}

TEST_F(RdmaHistory, CatchesAnEventThatNothingCaused) {
    const auto uncaused = [this](const std::string& history, const std::string& what) {
        expect_complaint(history, what + ", with nothing to cause it");
    };
    uncaused(client_up + "DISCONNECTED", "DISCONNECTED in state established");
    uncaused(server_up + "REJECTED:28", "REJECTED in state established");
    uncaused(connecting + "REJECTED:8", "REJECTED in state connecting");
    uncaused(connecting + "+peer_leaves UNREACHABLE:-110", "UNREACHABLE in state connecting");
    uncaused(connecting + "+peer_refuses +removing ESTABLISHED", "ESTABLISHED in state connecting");
    uncaused("resolve_addr ADDR_ERROR:-19", "ADDR_ERROR in state resolving_addr");
}

TEST_F(RdmaHistory, CatchesAWrongStatus) {
    expect_complaint(connecting + "ESTABLISHED:-5", "ESTABLISHED with status -5");
    expect_complaint(connecting + "+peer_leaves REJECTED", "REJECTED with status 0");
    expect_complaint("resolve_addr +removing ADDR_ERROR", "ADDR_ERROR with status 0");
    expect_complaint(client_up + "disconnect DISCONNECTED:-110", "DISCONNECTED with status -110");
    expect_complaint("bind +removing DEVICE_REMOVAL:-19", "DEVICE_REMOVAL with status -19");
}

TEST_F(RdmaHistory, ExcusesAFailedCallOnlyWithACause) {
    expect_complaint("bind:98", "bind failed: Address already in use");
    expect_complaint("+requested accept:22", "accept failed: Invalid argument");
    expect_complaint(client_up + "+peer_leaves disconnect:22",
                     "disconnect failed: Invalid argument");
    EXPECT_EQ(play("+requested +peer_leaves accept:22 +gone"), "requested");
    EXPECT_EQ(play(client_up + "+removing disconnect:6 DISCONNECTED DEVICE_REMOVAL"), "removed");
}

TEST_F(RdmaHistory, ShowsTheHistoryInAComplaint) {
    EXPECT_EQ(play(server_up + "REJECTED:-1"),
              "id: REJECTED with status -1; history: accept ESTABLISHED REJECTED(-1)");
}

TEST_F(RdmaHistory, KeepsAListenersHistoryShort) {
    std::string history = "listen_any";
    for (int request = 0; request < 1000; request++) {
        history += " CONNECT_REQUEST";
    }
    const std::string complaint = play(history + " ESTABLISHED");
    EXPECT_LT(complaint.size(), 400U);
    EXPECT_TRUE(complaint.ends_with("CONNECT_REQUEST ESTABLISHED"));
}

TEST_F(RdmaHistory, TellsItsCallersMistakeFromAViolation) {
    EXPECT_THROW(play("connect"), std::logic_error);
}

} // namespace
} // namespace hawser::stress
