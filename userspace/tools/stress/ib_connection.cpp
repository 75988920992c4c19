// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/ib_connection.h"

#include <fmt/core.h>

#include <system_error>

namespace hawser::stress {
namespace {

constexpr uint8_t extra_time = 20; // Four seconds.

} // namespace

IbConnection::IbConnection(const Context& context, ib_ucm::Id id, Index& index, Side side,
                           const Plan& plan)
    : Connection(context, side, plan), id_(std::move(id)), index_(index),
      model_(label(), initial_state()), uid_(side == Side::client ? uid_of(context) : 0) {
    if (!index_.emplace(id_.handle(), this).second) {
        model_.fail(fmt::format("its handle, {}, is another id's", id_.release()));
    }
}

void IbConnection::start() {
    if (side() == Side::server && plan().asks_for_time) {
        call(Call::ask_for_time, [&] { return id_.send_mra(extra_time, plan().encode()); });
    }
    proceed();
}

void IbConnection::take_step() {
    switch (model_.state()) {
    case State::idle:
        call(Call::connect, [&] { return connect(); });
        break;
    case State::requested:
        call(Call::accept, [&] { return accept(); });
        break;
    case State::responded:
        call(Call::confirm, [&] {
            bring_up_qp();
            return id_.send_rtu(plan().encode());
        });
        if (model_.state() == State::established) {
            context().score.count(Tally::established);
        }
        break;
    case State::established:
        use_connection();
        break;
    case State::disconnected:
        disconnect();
        break;
    case State::timewait:
    case State::rejected:
    case State::failed:
        end();
        break;
    default:
        break;
    }
}

void IbConnection::reject() {
    call(Call::reject, [&] { return id_.send_rej(ib_ucm::rej_consumer, plan().encode()); });
}

void IbConnection::disconnect() {
    note_disconnect();
    call(Call::disconnect, [&] {
        ib_uverbs_qp_attr flush{};
        flush.qp_attr_mask = IBV_QP_STATE;
        flush.qp_state = IBV_QPS_ERR;
        ucm::check(data_->qp().modify(flush));
        return model_.state() == State::established ? id_.send_dreq(plan().encode())
                                                    : id_.send_drep(plan().encode());
    });
}

// After a failure the connection waits for the event or the hang-up that explains it.
void IbConnection::call(Call call, const std::function<int()>& body) {
    int error = 0;
    try {
        error = body();
    } catch (const std::system_error& failure) {
        error = failure.code().value();
    }
    model_.called(call, error, now());
}

// The first number that this end expects. Data moves only if the CM tells the peer.
uint32_t IbConnection::psn() const {
    return (plan().token >> (side() == Side::client ? 0 : 24)) & 0xffffff;
}

int IbConnection::connect() {
    idle_qp_.emplace(context().resources.domain(), context().resources.queue(), 1);
    const Address address = plan().destination.address();
    auto terms = ib_ucm::req_terms(plan().service_id(), idle_qp_->number());
    terms.psn = psn();
    return id_.send_req(terms, ib_ucm::roce_path(address, address), plan().encode());
}

int IbConnection::accept() {
    idle_qp_.emplace(context().resources.domain(), context().resources.queue(), 1);
    auto terms = ib_ucm::rep_terms(idle_qp_->number(), uid_of(context()));
    terms.psn = psn();
    bring_up_qp();
    const int error = id_.send_rep(terms, plan().encode());
    if (error == 0) {
        uid_ = terms.uid;
    }
    return error;
}

void IbConnection::move_qp(const cm::QueuePair& qp, uint32_t state) const {
    ib_uverbs_qp_attr attributes = id_.qp_attr(state).value();
    if (side() == Side::server) {
        attributes.rq_psn = psn(); // The CM learns it only from the REP.
    }
    ucm::check(qp.modify(attributes));
}

void IbConnection::bring_up_qp() {
    move_qp(*idle_qp_, ib_ucm::qp_init);
    use_qp(*std::exchange(idle_qp_, std::nullopt));
    move_qp(data_->qp(), ib_ucm::qp_rtr);
    move_qp(data_->qp(), ib_ucm::qp_rts);
}

void IbConnection::on_event(const ib_ucm::Event& event) {
    model_.got(event.type(), now());
    if (event.uid != uid_) {
        model_.fail(fmt::format("the event's uid is {}, not {}", event.uid, uid_));
    }
    check_message(event);
    proceed();
}

void IbConnection::check_message(const ib_ucm::Event& event) const {
    using enum ib_ucm::EventType;
    const auto type = event.type();
    if (type == mra_received && !plan().asks_for_time) {
        model_.fail("the server sent no MRA");
    }
    // Nothing repeats the REJ of a REP. If it is lost, the client's kernel rejects the next REP.
    if (type == rej_received && side() == Side::server && plan().script.action == Action::reject &&
        event.rej_reason == ib_ucm::rej_invalid_comm_id) {
        return;
    }
    const bool rejected_by_plan =
        type == rej_received && plan().script.action == Action::reject && !now().removing;
    if (rejected_by_plan && event.rej_reason != ib_ucm::rej_consumer) {
        model_.fail(fmt::format("the reason, {}, is not the peer's", event.rej_reason));
    }

    // What the kernel sends for a peer that has gone has no private data.
    const bool peer_may_be_gone = plan().script.action == Action::destroy || now().removing;
    const bool may_be_blank = ib_ucm::data_size(type) == 0 || type == drep_received ||
                              ((type == rej_received || type == dreq_received) && peer_may_be_gone);
    const bool blank = event.data.find_first_not_of('\0') == std::string::npos;
    if (blank ? !may_be_blank : Plan::decode(event.data) != plan()) {
        model_.fail("the private data is not what the peer sent");
    }
}

void IbConnection::on_hang_up() {
    const State before = model_.state();
    model_.hung_up(now());
    note_removal(before);
}

} // namespace hawser::stress
