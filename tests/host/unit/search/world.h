// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A client, a server and the channel between them. What an id does is up to ib_cm's table. Which id
// a message is for is modelled here, after ib_cm's rx/ and table/remote.c.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

extern "C" {
#include "ib_cm/proto/crossing.h"
#include "ib_cm/proto/fsm.h"
}

namespace hawser::search {

// What becomes of a copy of a remembered request.
enum class Recall { as_new, dropped, refused };

// The code under test. A test can put a fault in.
struct Rules {
    static Recall real_recall(bool early);

    std::function<cm_cell(cm_state, cm_input)> lookup = cm_fsm_lookup;
    std::function<Recall(bool early)> recall = real_recall;
};

struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// A communication id, which is also its index in State::ids. The first few are the client's.
using Name = uint8_t;
constexpr Name nobody = 0;
constexpr Name first_client = 1;
constexpr Name first_server = 3;
constexpr Name names = 16;

constexpr bool is_client(Name name) {
    return name < first_server;
}

enum class Kind : uint8_t { none, req, mra, rej, stale_rej, timeout_rej, rep, rtu, dreq, drep };

struct Message {
    auto operator<=>(const Message&) const = default;

    Kind kind = Kind::none;
    bool about_req = false;
    Name from = nobody;
    Name to = nobody;
    // The sender's in a REQ or REP, and the receiver's in a DREQ.
    uint8_t qpn = 0;
};

std::string describe(const Message& message);
std::string describe(Name name);

struct Id {
    bool live() const;

    uint8_t state = CM_DEAD;
    Name peer = nobody;
    uint8_t qpn = 0;
    uint8_t peer_qpn = 0;
    Message last_mad;
    bool timer = false;
    // It is in the tables of peers.
    bool claimed = false;
    // Its consumer knows that it is over, from an event or from its own call.
    bool over = false;
};

// All but the channel. It has no padding, so its bytes identify it.
struct State {
    std::array<Id, names> ids;
    // For each of the client's ids, the REQ that the server remembers.
    std::array<Message, first_server> remembered;
    Name next_client = first_client;
    Name next_server = first_server;
    uint8_t restarts = 0;
};

// Applies moves to a state, and throws Violation if an id misbehaves.
class World {
public:
    // `transmit` gets each message that is sent. `log`, if set, gets a line for each transition.
    World(const Rules& rules, const State& start, std::function<void(const Message&)> transmit,
          std::string* log = nullptr)
        : state(start), rules_(rules), transmit_(std::move(transmit)), log_(log) {}

    // The client makes an id, with its lowest free QP number, and sends a REQ.
    void connect();
    // A call or a timeout. Returns false if the id's state does not allow it.
    bool apply(Name name, cm_input input);
    // `early` says whether a REQ comes ahead of the agreed interval.
    void deliver(const Message& message, bool early);
    // One end loses all its state, and with `same_ids` uses its communication ids again.
    void restart(bool client, bool same_ids);
    void note(const std::string& line);

    State state;

private:
    Message compose(Name name, cm_input input, uint8_t auto_msg) const;
    void check(Name name, cm_input input, const cm_cell& cell);
    uint8_t free_qpn(bool client) const;
    Name claimant(bool client, uint8_t Id::*field, uint8_t value) const;
    Name addressee(const Message& message) const;
    bool reject_if_stale(const Message& message);
    void receive_request(const Message& req, bool early);

    const Rules& rules_;
    std::function<void(const Message&)> transmit_;
    std::string* log_;
};

} // namespace hawser::search
