// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The devices of the ib_ucm suite, and steps that throw if the kernel does not follow.
#pragma once

#include <endian.h>

#include "lib/ib_ucm.h"
#include "lib/wait.h"
#include "support/guest_test.h"
#include "support/softib.h"
#include "support/steps.h"

#define IB_UCM_TEST_F(fixture, name) HAWSER_ONLY_TEST_F(fixture, name, "ib-ucm")
#define IB_UCM_TEST_P(fixture, name) HAWSER_ONLY_TEST_P(fixture, name, "ib-ucm")
#define ON_BOTH_MEDIA(fixture)                                                                     \
    INSTANTIATE_TEST_SUITE_P(, fixture, testing::Values(Medium::rxe, Medium::softib),              \
                             testing::PrintToStringParamName())

namespace hawser::ib_ucm {

using ucm::fresh_qpn;
using ucm::gid_text;
using ucm::padded;

// The status of every *_ERROR event.
constexpr uint32_t response_timeout = 20;

enum class Medium { rxe, softib };
std::ostream& operator<<(std::ostream& out, Medium medium);

// Two ends, and the path from each to the other.
struct Route {
    std::string client;
    std::string server;
    Path out;
    Path back;
};

Route route_between(const std::string& device, const std::string& from, const std::string& to);
Route route_between(const softib::Port& from, const softib::Port& to);

// Two software devices with two ports each. `near` has the smaller GUID.
struct Subnet {
    softib::Fabric fabric;
    softib::Device near{fabric, "near", 2};
    softib::Device far{fabric, "far", 2};
};

// The module and the subnet are shared by all tests, and gone when the program ends.
class IbUcmTest : public GuestTest {
public:
    static void SetUpTestSuite();
    static void unload();

protected:
    static Subnet& subnet();
    static Route route_on(Medium medium);
};

class MediumTest : public IbUcmTest, public testing::WithParamInterface<Medium> {
protected:
    const Route route = route_on(GetParam());
};

// A multiple of 256 that this process has not used yet, outside rdma_cm's ranges.
uint64_t fresh_service();

// `size` bytes, none of them zero, that start with `first`.
std::string pattern(size_t size, char first = 'a');

// The exponent of a CM timeout that is no shorter than scaled(time).
uint8_t cm_time(std::chrono::milliseconds time);

// In host order.
uint64_t node_guid(const std::string& device);

// One of ib_cm's counters.
int64_t drops(const std::string& reason);

void await(const std::string& what, const std::function<bool()>& condition);
// Returns once ib_ucm holds this many unread events, on all files together.
void await_unread(int64_t count);
// Both also throw if an unused byte of the event is not zero.
Event next_event(const Channel& channel);
Event expect(const Channel& channel, EventType type);

// A listener and a client, each on a channel of its own. The methods take the handshake one step
// further each, and return the event that the step caused.
struct Pair {
    static constexpr uint64_t listener_uid = 0x1111111111111111;
    static constexpr uint64_t active_uid = 0x2222222222222222;
    static constexpr uint64_t passive_uid = 0x3333333333333333;

    explicit Pair(const Route& route);

    Event request(std::string_view data = {}, const Path* alternate = nullptr);
    Event respond(std::string_view data = {});
    Event establish(std::string_view data = {});
    // All three.
    void connect();
    // Connects so that the passive side soon gives up on any later message that is not answered.
    void connect_impatiently();
    // A SIDR_REQ in place of the REQ.
    Event ask(std::string_view data = {});
    // Takes that many of life_steps.
    void live(size_t steps);

    // A test may change these before the step that sends them.
    Path path;
    uint64_t service = fresh_service();
    abi::Req req = req_terms(service, fresh_qpn());
    abi::Rep rep = rep_terms(fresh_qpn(), passive_uid);

    Channel client;
    Channel server;
    Id listener{server, listener_uid};
    Id active{client, active_uid};
    Id passive;
};

// One message of a connection's life, and the event that it causes at the other end.
struct LifeStep {
    int (*send)(const Pair& pair);
    bool to_server;
    EventType event;
};

// From the REQ to the DREP, with an MRA for the REQ and one for the REP.
extern const std::array<LifeStep, 7> life_steps;

} // namespace hawser::ib_ucm
