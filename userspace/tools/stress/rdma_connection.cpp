// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/rdma_connection.h"

#include <system_error>

namespace hawser::stress {
namespace {

constexpr int consumer_reject = 28;

// Above every number that rxe gives out. Only one connection of a rank's cycle goes without a QP.
// Ranks can share a device, and one that only flaps remembers the numbers of earlier cycles.
uint32_t unused_qp_number(uint32_t cycle) {
    const uint32_t earlier = layout().flap ? cycle % 1024 * layout().seats.size() : 0;
    return 0xfffff0 - earlier - layout().rank;
}

} // namespace

RdmaConnection::RdmaConnection(const Context& context, cm::Id id, Side side, const Plan& plan)
    : Connection(context, side, plan), id_(std::move(id)), model_(label(), initial_state()) {
    id_->context = this;
}

void RdmaConnection::take_step() {
    switch (model_.state()) {
    case State::idle:
        if (plan().binds_first) {
            call(Call::bind, id_.bind(plan().destination.source()));
            break;
        }
        [[fallthrough]];
    case State::bound:
        call(Call::resolve_addr, id_.resolve_addr(plan().destination.address()));
        break;
    case State::addr_resolved:
        call(Call::resolve_route, id_.resolve_route());
        break;
    case State::route_resolved:
        call(Call::connect, connect());
        break;
    case State::requested: {
        const int error = open_data_path();
        call(Call::accept, error != 0 ? error : id_.accept(plan().encode()));
        break;
    }
    case State::established:
        use_connection();
        break;
    case State::disconnected:
        if (!disconnect_called()) {
            disconnect();
        }
        end();
        break;
    case State::rejected:
    case State::failed:
        end();
        break;
    default:
        break;
    }
}

void RdmaConnection::reject() {
    call(Call::reject, id_.reject(plan().encode()));
}

void RdmaConnection::disconnect() {
    note_disconnect();
    call(Call::disconnect, id_.disconnect());
}

void RdmaConnection::call(Call call, int error) {
    try {
        model_.called(call, error, now());
    } catch (const Violation& violation) {
        throw Violation(violation.what() + verbs_failure_);
    }
    if (error != 0) {
        end();
    }
}

int RdmaConnection::open_data_path() {
    try {
        use_qp(cm::QueuePair(id_, context().resources.queue(), 1));
        return 0;
    } catch (const std::system_error& error) {
        verbs_failure_ = std::string("; the cause: ") + error.what();
        return error.code().value();
    }
}

int RdmaConnection::connect() {
    // librdmacm confirms a reply at once unless the id has no QP.
    if (acts_at(State::responded)) {
        return id_.connect(plan().encode(), unused_qp_number(plan().cycle));
    }
    const int error = open_data_path();
    return error != 0 ? error : id_.connect(plan().encode());
}

void RdmaConnection::on_event(const cm::Event& event) {
    const State before = model_.state();
    model_.got(event.type, event.status, now());
    if (before == State::connecting) {
        check_private_data(event);
    }
    if (event.type == RDMA_CM_EVENT_ESTABLISHED && side() == Side::client) {
        context().score.count(Tally::established);
    }
    if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        note_removal(before);
    }
    proceed();
}

// The server sends the plan back with its accept or its reject.
void RdmaConnection::check_private_data(const cm::Event& event) const {
    const bool accepted =
        event.type == RDMA_CM_EVENT_ESTABLISHED || event.type == RDMA_CM_EVENT_CONNECT_RESPONSE;
    const bool refused = event.type == RDMA_CM_EVENT_REJECTED && !now().removing;
    if (refused && !now().iwarp && event.status != consumer_reject) {
        model_.fail("the reason is not the server's");
    }
    // siw does not read a reply if it learns of the close that follows a reject at the same time.
    const bool unread = now().iwarp && layout().siw && event.data.empty();
    if ((accepted || (refused && plan().script.action == Action::reject && !unread)) &&
        Plan::decode(event.data) != plan()) {
        model_.fail("the private data is not what the server sent");
    }
}

} // namespace hawser::stress
