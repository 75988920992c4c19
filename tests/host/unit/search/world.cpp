// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "world.h"

#include <fmt/core.h>

#include <bit>

namespace hawser::search {
namespace {

bool waits_for_nobody_else(uint8_t state) {
    switch (state) {
    case CM_IDLE:
    case CM_ESTABLISHED:
    case CM_DEAD:
    // The next move is the consumer's own.
    case CM_REQ_RCVD:
    case CM_MRA_REQ_SENT:
    case CM_REP_RCVD:
    case CM_MRA_REP_SENT:
    case CM_DREQ_RCVD:
        return true;
    default:
        return false;
    }
}

bool is_live(uint8_t state) {
    return state != CM_IDLE && state != CM_TIMEWAIT && state != CM_CLOSING && state != CM_DEAD;
}

const char* name_of(uint8_t state) {
    return cm_state_name(static_cast<cm_state>(state));
}

cm_input input_of(const Message& message) {
    switch (message.kind) {
    case Kind::mra:
        return message.about_req ? CM_RX_MRA_REQ : CM_RX_MRA_REP;
    case Kind::stale_rej:
        return CM_RX_REJ_STALE;
    case Kind::rep:
        return CM_RX_REP;
    case Kind::rtu:
        return CM_RX_RTU;
    case Kind::dreq:
        return CM_RX_DREQ;
    case Kind::drep:
        return CM_RX_DREP;
    default:
        return CM_RX_REJ;
    }
}

} // namespace

// The worst case for an agreed resend is an answer that was given just now.
Recall Rules::real_recall(bool early) {
    constexpr uint32_t first_resend_ms = 200;
    constexpr uint32_t interval_ms = 4096;
    return cm_req_crossed_rej(early ? first_resend_ms : interval_ms, 0, interval_ms)
               ? Recall::dropped
               : Recall::as_new;
}

std::string describe(Name name) {
    return is_client(name) ? fmt::format("client {}", name - first_client + 1)
                           : fmt::format("server {}", name - first_server + 1);
}

std::string describe(const Message& message) {
    static constexpr std::array kinds = {"nothing",     "REQ", "MRA", "REJ",  "stale REJ",
                                         "timeout REJ", "REP", "RTU", "DREQ", "DREP"};
    return kinds.at(static_cast<size_t>(message.kind)) +
           (message.from ? " from " + describe(message.from) : "") +
           (message.to ? " to " + describe(message.to) : "") +
           (message.qpn ? fmt::format(" (QP {})", message.qpn) : "");
}

bool Id::live() const {
    return is_live(state);
}

void World::note(const std::string& line) {
    if (log_) {
        *log_ += line + "\n";
    }
}

uint8_t World::free_qpn(bool client) const {
    uint32_t used = 1;
    for (Name name = first_client; name < state.next_server; ++name) {
        if (is_client(name) == client && state.ids[name].live()) {
            used |= 1U << state.ids[name].qpn;
        }
    }
    return static_cast<uint8_t>(std::countr_one(used));
}

void World::connect() {
    const Name name = state.next_client++;
    state.ids.at(name) = {.state = CM_IDLE, .qpn = free_qpn(true), .last_mad = {}};
    apply(name, CM_SEND_REQ);
}

void World::restart(bool client, bool same_ids) {
    for (Name name = first_client; name < names; ++name) {
        if (is_client(name) == client) {
            state.ids[name] = {};
        }
    }
    if (!client) {
        state.remembered = {};
    } else if (same_ids) {
        state.next_client = first_client;
    }
    ++state.restarts;
}

Message World::compose(Name name, cm_input input, uint8_t auto_msg) const {
    const Id& id = state.ids[name];
    const bool about_req = id.state == CM_REQ_RCVD || id.state == CM_MRA_REQ_SENT;
    if (auto_msg == CM_AUTO_REJ_TIMEOUT) {
        return {Kind::timeout_rej, false, name, id.peer};
    }
    if (auto_msg == CM_AUTO_REJ_CONSUMER || input == CM_SEND_REJ) {
        return {Kind::rej, about_req, id.state == CM_REQ_RCVD ? nobody : name, id.peer};
    }
    if (auto_msg == CM_AUTO_DREQ || input == CM_SEND_DREQ) {
        return {Kind::dreq, false, name, id.peer, id.peer_qpn};
    }
    if (auto_msg == CM_AUTO_DREP || input == CM_SEND_DREP) {
        return {Kind::drep, false, name, id.peer};
    }
    switch (input) {
    case CM_SEND_REQ:
        return {Kind::req, false, name, nobody, id.qpn};
    case CM_SEND_REP:
        return {Kind::rep, false, name, id.peer, id.qpn};
    case CM_SEND_RTU:
        return {Kind::rtu, false, name, id.peer};
    case CM_SEND_MRA:
    case CM_DEFER_MRA:
        return {Kind::mra, about_req, name, id.peer};
    default:
        throw Violation(describe(name) + " is to send a message, but the table names none");
    }
}

// The id has done the cell's actions, and is about to move.
void World::check(Name name, cm_input input, const cm_cell& cell) {
    Id& id = state.ids[name];
    const bool notifies = cell.actions & CM_NOTIFY;
    const bool leaves_timewait = input == CM_TIMEOUT && id.state == CM_TIMEWAIT;
    const auto require = [&](bool holds, const char* otherwise) {
        if (!holds) {
            throw Violation(
                fmt::format("{} {} in {}", describe(name), otherwise, name_of(cell.next)));
        }
    };

    require(!id.over || !notifies || leaves_timewait, "gets an event after its terminal one");
    if (!id.over && !is_live(cell.next)) {
        require(notifies || input < CM_RX_REQ, "ends without an event");
        id.over = true;
    }
    require(id.timer || waits_for_nobody_else(cell.next), "waits without a timer");
    require(!id.timer || rules_.lookup(static_cast<cm_state>(cell.next), CM_TIMEOUT).valid,
            "has a timer that cannot run out");
    require(!id.claimed || is_live(cell.next), "still holds its peer's numbers");
}

bool World::apply(Name name, cm_input input) {
    Id& id = state.ids[name];
    const cm_cell cell = rules_.lookup(static_cast<cm_state>(id.state), input);
    const unsigned todo = cell.actions;
    if (!cell.valid) {
        return false;
    }

    if (input == CM_SEND_REP) {
        id.qpn = free_qpn(false);
    }
    if (todo & (CM_SAVE | CM_SEND | CM_AWAIT)) {
        id.last_mad = compose(name, input, cell.auto_msg);
    }
    const bool sends = todo & (CM_SEND | CM_AWAIT | CM_REPEAT);
    if (sends) {
        transmit_(id.last_mad);
    }
    if ((todo & CM_CACHE_REJ) && !is_client(name)) {
        state.remembered.at(id.peer) = {Kind::req, false, id.peer, nobody, id.peer_qpn};
    }
    id.timer = (id.timer && !(todo & CM_STOP)) || (todo & (CM_AWAIT | CM_START_TIMEWAIT));
    id.claimed = id.claimed && !(todo & CM_DEL_REMOTE);
    if (log_) {
        note(fmt::format("    {}: {} -> {}{}", describe(name), name_of(id.state),
                         name_of(cell.next), sends ? ", sends " + describe(id.last_mad) : ""));
    }
    check(name, input, cell);
    id.state = cell.next;

    // What can no longer matter must not tell states apart.
    if (id.state == CM_DEAD) {
        id = {};
    } else if (id.state == CM_IDLE || id.state == CM_TIMEWAIT) {
        id.last_mad = {};
    }
    return true;
}

Name World::claimant(bool client, uint8_t Id::*field, uint8_t value) const {
    for (Name name = first_client; name < state.next_server; ++name) {
        const Id& id = state.ids[name];
        if (is_client(name) == client && id.claimed && id.*field == value) {
            return name;
        }
    }
    return nobody;
}

// A REQ or REP that names a QP of some other connection is refused, and that connection ended.
bool World::reject_if_stale(const Message& message) {
    const Name old = claimant(message.kind == Kind::rep, &Id::peer_qpn, message.qpn);
    if (old && state.ids[old].state != CM_DREQ_RCVD) {
        transmit_({Kind::stale_rej, message.kind == Kind::req, message.to, message.from});
        apply(old, CM_SEND_DREQ);
    }
    return old != nobody;
}

void World::receive_request(const Message& req, bool early) {
    if (const Name known = claimant(false, &Id::peer, req.from)) {
        apply(known, CM_RX_REQUEST_AGAIN);
        return;
    }
    const Recall recall =
        state.remembered.at(req.from) == req ? rules_.recall(early) : Recall::as_new;
    if (recall != Recall::as_new) {
        note("    the server remembers that request");
        if (recall == Recall::refused) {
            transmit_({Kind::stale_rej, true, nobody, req.from});
        }
        return;
    }
    if (reject_if_stale(req)) {
        return;
    }
    if (state.next_server == names) {
        throw Violation("the server makes ids without end");
    }
    const Name name = state.next_server++;
    state.ids[name] = {
        .state = CM_IDLE, .peer = req.from, .peer_qpn = req.qpn, .last_mad = {}, .claimed = true};
    apply(name, CM_RX_REQ);
}

Name World::addressee(const Message& message) const {
    if (message.kind == Kind::timeout_rej) {
        return claimant(!is_client(message.from), &Id::peer, message.from);
    }
    const Id& id = state.ids[message.to];
    const bool may_be_stranger = message.about_req || message.kind == Kind::rep;
    const bool from_peer =
        id.peer ? !message.about_req && id.peer == message.from : may_be_stranger;
    return id.state != CM_DEAD && from_peer ? message.to : nobody;
}

void World::deliver(const Message& message, bool early) {
    if (message.kind == Kind::req) {
        receive_request(message, early);
        return;
    }
    const Name name = addressee(message);
    if (!name) {
        if (message.kind == Kind::dreq) {
            transmit_({Kind::drep, false, message.to, message.from});
        }
        return;
    }

    Id& id = state.ids[name];
    if (message.kind == Kind::dreq && message.qpn != id.qpn) {
        return;
    }
    if (message.kind == Kind::rep && (id.state == CM_REQ_SENT || id.state == CM_MRA_REQ_RCVD)) {
        if (claimant(true, &Id::peer, message.from) || reject_if_stale(message)) {
            return;
        }
        id.peer = message.from;
        id.peer_qpn = message.qpn;
        id.claimed = true;
    }
    apply(name, input_of(message));
}

} // namespace hawser::search
