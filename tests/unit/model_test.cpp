// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The stress checker of librdmacm, fed with histories that are right and histories that are wrong.
#include "tools/stress/rdma_model.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "lib/cm.h"
#include "lib/text.h"

namespace hawser::stress {
namespace {

const std::string connecting = "resolve_addr ADDR_RESOLVED resolve_route ROUTE_RESOLVED connect ";
const std::string client_up = connecting + "ESTABLISHED ";
const std::string server_up = "+requested accept ESTABLISHED ";

void play_word(RdmaModel& model, const std::string& word, const Circumstances& now) {
    const std::vector<std::string> parts = split(word, ':');
    const int number = parts.size() > 1 ? std::stoi(parts[1]) : 0;
    for (int call = 0; call <= static_cast<int>(Call::disconnect); call++) {
        if (name(static_cast<Call>(call)) == parts[0]) {
            model.called(static_cast<Call>(call), number, now);
            return;
        }
    }
    for (int event = 0; event <= RDMA_CM_EVENT_TIMEWAIT_EXIT; event++) {
        if (cm::event_name(static_cast<rdma_cm_event_type>(event)) == parts[0]) {
            model.got(static_cast<rdma_cm_event_type>(event), number, now);
            return;
        }
    }
    throw std::logic_error("unknown word " + word);
}

// A history is calls, with ":errno" if they fail, and events, with ":status". Words that begin
// with "+" change the circumstances. Returns the final state's name, or the complaint.
std::string play(const std::string& history) {
    RdmaModel model("id", history.starts_with("+requested") ? State::requested : State::idle);
    Circumstances now;
    try {
        for (const std::string& word : split(history, ' ')) {
            now.removing |= word == "+removing";
            now.peer_leaves |= word == "+peer_leaves";
            now.peer_accepts &= word != "+peer_refuses";
            if (word == "+gone") {
                model.device_gone();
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

TEST(Model, TakesOneRemovalInEachBoundState) {
    for (const auto& [state, history] : bound_histories) {
        EXPECT_EQ(play(history), state);
        EXPECT_EQ(play(history + "+removing DEVICE_REMOVAL +gone"), "removed") << state;
    }
}

TEST(Model, CatchesAMissingRemoval) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "+removing +gone", "no DEVICE_REMOVAL in state " + state);
    }
}

TEST(Model, CatchesASecondRemoval) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "+removing DEVICE_REMOVAL DEVICE_REMOVAL",
                         "DEVICE_REMOVAL after DEVICE_REMOVAL");
    }
}

TEST(Model, CatchesARemovalOfADeviceThatStays) {
    for (const auto& [state, history] : bound_histories) {
        expect_complaint(history + "DEVICE_REMOVAL",
                         "DEVICE_REMOVAL while its device was not being removed");
    }
}

TEST(Model, CatchesAnEventAfterTheRemoval) {
    expect_complaint(client_up + "+removing DEVICE_REMOVAL DISCONNECTED",
                     "DISCONNECTED after DEVICE_REMOVAL");
    expect_complaint("bind listen +removing DEVICE_REMOVAL CONNECT_REQUEST",
                     "CONNECT_REQUEST after DEVICE_REMOVAL");
}

TEST(Model, OwesNoRemovalToAnIdWithoutADeviceOrAnOwnerAndCatchesOne) {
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

TEST(Model, LeavesTheRemovalOpenWhereLibrdmacmHidesTheBinding) {
    for (const std::string history : {"+removing bind:6", "+removing resolve_addr ADDR_ERROR:-1"}) {
        EXPECT_FALSE(play(history + " +gone").starts_with("id:")) << history;
        EXPECT_EQ(play(history + " DEVICE_REMOVAL +gone"), "removed");
    }
    expect_complaint("bind resolve_addr +removing ADDR_ERROR:-19 +gone",
                     "no DEVICE_REMOVAL in state failed");
}

// Even with every excuse at once, a state takes only the events that are listed here.
TEST(Model, CatchesEveryEventThatIsOutOfOrder) {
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

TEST(Model, CatchesAnEventThatNothingCaused) {
    const auto uncaused = [](const std::string& history, const std::string& what) {
        expect_complaint(history, what + ", with nothing to cause it");
    };
    uncaused(client_up + "DISCONNECTED", "DISCONNECTED in state established");
    uncaused(server_up + "REJECTED:28", "REJECTED in state established");
    uncaused(connecting + "REJECTED:8", "REJECTED in state connecting");
    uncaused(connecting + "+peer_leaves UNREACHABLE:-110", "UNREACHABLE in state connecting");
    uncaused(connecting + "+peer_refuses +removing ESTABLISHED", "ESTABLISHED in state connecting");
    uncaused("resolve_addr ADDR_ERROR:-19", "ADDR_ERROR in state resolving_addr");
}

TEST(Model, CatchesAWrongStatus) {
    expect_complaint(connecting + "ESTABLISHED:-5", "ESTABLISHED with status -5");
    expect_complaint(connecting + "+peer_leaves REJECTED", "REJECTED with status 0");
    expect_complaint("resolve_addr +removing ADDR_ERROR", "ADDR_ERROR with status 0");
    expect_complaint(client_up + "disconnect DISCONNECTED:-110", "DISCONNECTED with status -110");
    expect_complaint("bind +removing DEVICE_REMOVAL:-19", "DEVICE_REMOVAL with status -19");
}

TEST(Model, ExcusesAFailedCallOnlyWithACause) {
    expect_complaint("bind:98", "bind failed: Address already in use");
    expect_complaint("+requested accept:22", "accept failed: Invalid argument");
    expect_complaint(client_up + "+peer_leaves disconnect:22",
                     "disconnect failed: Invalid argument");
    EXPECT_EQ(play("+requested +peer_leaves accept:22 +gone"), "requested");
    EXPECT_EQ(play(client_up + "+removing disconnect:6 DISCONNECTED DEVICE_REMOVAL"), "removed");
}

TEST(Model, ShowsTheHistoryInAComplaint) {
    EXPECT_EQ(play(server_up + "REJECTED:-1"),
              "id: REJECTED with status -1; history: accept ESTABLISHED REJECTED(-1)");
}

TEST(Model, KeepsAListenersHistoryShort) {
    std::string history = "listen_any";
    for (int request = 0; request < 1000; request++) {
        history += " CONNECT_REQUEST";
    }
    const std::string complaint = play(history + " ESTABLISHED");
    EXPECT_LT(complaint.size(), 400U);
    EXPECT_TRUE(complaint.ends_with("CONNECT_REQUEST ESTABLISHED"));
}

TEST(Model, TellsItsCallersMistakeFromAViolation) {
    EXPECT_THROW(play("connect"), std::logic_error);
}

} // namespace
} // namespace hawser::stress
