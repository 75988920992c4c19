// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The first resend, the deadline and the window, for the system and for one id. Without them,
// nothing here would be resent or time out for minutes.
#include <sys/syscall.h>
#include <uapi/hawser_cm.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/fd.h"
#include "support/dialogue.h"
#include "support/machine.h"
#include "support/parameter.h"

namespace hawser::peer {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Settings : public Dialogue {
protected:
    static Clock::time_point launch(const ucm::Id& id) {
        const auto start = Clock::now();
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
        return start;
    }

    void expect_unreachable(const ucm::Id& id, Clock::time_point no_sooner) {
        const ucm::Event event = expect_event(EventType::unreachable);
        EXPECT_GE(Clock::now(), no_sooner);
        EXPECT_EQ(event.id, id.handle());
        EXPECT_EQ(event.code(), -ETIMEDOUT);
    }
};

TEST_F(Settings, OnlyHawserKnowsTheLevel) {
    EXPECT_EQ(set(listener, HAWSER_OPTION_DEADLINE_MS, 0),
              deviates("timing-settings") ? 0 : ENOSYS);
}

HAWSER_ONLY_TEST_F(Settings, TheSystemsDeadlineHoldsUnlessAnIdHasItsOwn, "timing-settings") {
    const Parameter deadline("ib_cm", "deadline_ms", "300");
    const ucm::Id patient = routed_with(HAWSER_OPTION_DEADLINE_MS, 3600000);
    const ucm::Id plain = routed_with(HAWSER_OPTION_DEADLINE_MS, 3600000);
    ucm::check(set(plain, HAWSER_OPTION_DEADLINE_MS, 0));
    launch(patient);
    expect_unreachable(plain, launch(plain) + 300ms);

    const ucm::Id lookup = ucm::routed(channel, ucm::Address(peer.ip(), peer_port), ucm::datagrams);
    expect_unreachable(lookup, launch(lookup) + 300ms);
}

HAWSER_ONLY_TEST_F(Settings, AnMraDoesNotMoveTheDeadline, "timing-settings") {
    const ucm::Id id = routed_with(HAWSER_OPTION_DEADLINE_MS, 500);
    const auto start = launch(id);
    Exchange remote(peer);
    remote.learn(peer.expect(Kind::req));
    peer.send(remote.mra(about_req));
    expect_unreachable(id, start + 500ms);
}

HAWSER_ONLY_TEST_F(Settings, TheDeadlineRunsWhileARequestIsPaced, "timing-settings") {
    const FixedWindow narrow(1);
    std::vector<ucm::Id> ahead;
    while (ahead.size() < 100) {
        launch(ahead.emplace_back(routed_to(peer)));
    }
    const ucm::Id id = routed_with(HAWSER_OPTION_DEADLINE_MS, 10);
    expect_unreachable(id, launch(id) + 10ms);
    EXPECT_LT(collect(peer).size(), ahead.size());
}

HAWSER_ONLY_TEST_F(Settings, AListenerPassesItsOwnOn, "timing-settings") {
    ucm::check(set(listener, HAWSER_OPTION_DEADLINE_MS, 300));
    Connection connection = reach(State::req_received);
    const auto start = Clock::now();
    accept(connection);
    expect_unreachable(connection.local, start + 300ms);
}

HAWSER_ONLY_TEST_F(Settings, AConnectedIdCanBeGivenADeadlineForItsDreq, "timing-settings") {
    const Connection connection = reach(State::passive_established);
    ucm::check(set(connection.local, HAWSER_OPTION_DEADLINE_MS, 100));
    ucm::check(connection.local.disconnect());
    EXPECT_EQ(expect_event(EventType::disconnected).code(), -ETIMEDOUT);
}

HAWSER_ONLY_TEST_F(Settings, AnIdsFirstResend, "early-resend") {
    const ucm::Id id = routed_with(HAWSER_OPTION_FIRST_RESEND_MS, 400);
    const auto start = launch(id);
    const Message req = peer.expect(Kind::req);
    EXPECT_EQ(peer.expect(Kind::req), req);
    EXPECT_GE(Clock::now() - start, 400ms);
}

HAWSER_ONLY_TEST_F(Settings, AnIdsWindow, "timing-settings") {
    std::vector<ucm::Id> ids;
    while (ids.size() < 4) {
        ids.push_back(routed_with(HAWSER_OPTION_WINDOW, 1));
    }
    const auto start = Clock::now();
    for (const ucm::Id& id : ids) {
        launch(id);
    }
    for (int earlier = 0; earlier < 4; ++earlier) {
        peer.expect(Kind::req);
        EXPECT_GE(Clock::now() - start, earlier * 100ms);
    }
}

HAWSER_ONLY_TEST_F(Settings, OnlyTheWindowNeedsPrivilege, "timing-settings") {
    ucm::on_own_thread([] {
        become_nobody();
        const ucm::Channel own;
        const ucm::Id id(own);
        EXPECT_EQ(set(id, HAWSER_OPTION_WINDOW, 1), EPERM);
        EXPECT_EQ(set(id, HAWSER_OPTION_FIRST_RESEND_MS, 1), 0);
        EXPECT_EQ(set(id, HAWSER_OPTION_DEADLINE_MS, 10), 0);
    });
}

HAWSER_ONLY_TEST_F(Settings, ABadOptionIsRefusedAndChangesNothing, "timing-settings") {
    const ucm::Id id = routed_with(HAWSER_OPTION_DEADLINE_MS, 200);
    const uint64_t wide = 1000;
    EXPECT_EQ(set(id, HAWSER_OPTION_DEADLINE_MS, 9), EINVAL);
    EXPECT_EQ(set(id, HAWSER_OPTION_DEADLINE_MS, 3600001), EINVAL);
    EXPECT_EQ(set(id, HAWSER_OPTION_FIRST_RESEND_MS, UINT32_MAX), EINVAL);
    EXPECT_EQ(set(id, HAWSER_OPTION_WINDOW, 4097), EINVAL);
    EXPECT_EQ(set(id, HAWSER_OPTIONS, 1), ENOSYS);
    EXPECT_EQ(id.set_option(RDMA_OPTION_HAWSER, HAWSER_OPTION_DEADLINE_MS, &wide, sizeof(wide)),
              EINVAL);
    expect_unreachable(id, launch(id) + 200ms);
}

HAWSER_ONLY_TEST_F(Settings, ABadParameterIsRefusedAndChangesNothing, "timing-settings") {
    for (const auto& [name, value] : {std::pair{"window", "0"},
                                      {"window", "4097"},
                                      {"deadline_ms", "9"},
                                      {"deadline_ms", "2s"},
                                      {"first_resend_ms", "-1"},
                                      {"first_resend_ms", "3600001"}}) {
        const std::string path = parameter_path("ib_cm", name);
        const std::string before = read_file(path);
        EXPECT_THROW(write_file(path, value), std::system_error) << name << '=' << value;
        EXPECT_EQ(read_file(path), before);
    }
    EXPECT_EQ(read_file(parameter_path("ib_cm", "window_grows")), "Y\n");
}

} // namespace
} // namespace hawser::peer
