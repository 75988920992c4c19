// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/connection.h"

#include <fmt/core.h>

#include <system_error>
#include <utility>

namespace hawser::stress {
namespace {

constexpr int consumer_reject = 28;

// Above every number that rxe gives out. Only one connection of a cycle goes without a QP.
constexpr uint32_t unused_qp_number = 0xfffff0;

} // namespace

Connection::Connection(const Context& context, cm::Id id, uint64_t serial, Side side,
                       const Plan& plan)
    : context_(context), id_(std::move(id)), serial_(serial), side_(side), plan_(plan),
      model_((side == Side::client ? "client of " : "server of ") + plan.describe(),
             side == Side::client ? State::idle : State::requested) {
    id_->context = this;
}

Circumstances Connection::now() const {
    return plan_.circumstances(side_, context_.target_removing);
}

bool Connection::acts_at(State state) const {
    return plan_.script.actor == side_ && plan_.script.stage == state &&
           plan_.script.action != Action::keep;
}

void Connection::start() {
    proceed();
}

// Makes calls until the connection has to wait for an event, for its timer or for the removal.
void Connection::proceed() {
    while (!ended_) {
        const State state = model_.state();
        if (acts_at(state)) {
            if (plan_.script.action == Action::stall || std::exchange(reached_stage_, true)) {
                return;
            }
            if (plan_.delay_ms == 0) {
                act();
                return;
            }
            timer_wanted_ = true;
            if (state == State::requested) {
                return;
            }
        }
        take_step();
        if (model_.state() == state) {
            return;
        }
    }
}

void Connection::take_step() {
    switch (model_.state()) {
    case State::idle:
        if (plan_.binds_first) {
            call(Call::bind, id_.bind(plan_.destination.address().with_port(0)));
            break;
        }
        [[fallthrough]];
    case State::bound:
        call(Call::resolve_addr, id_.resolve_addr(plan_.destination.address()));
        break;
    case State::addr_resolved:
        call(Call::resolve_route, id_.resolve_route());
        break;
    case State::route_resolved:
        call(Call::connect, connect());
        break;
    case State::requested: {
        const int error = open_data_path();
        call(Call::accept, error != 0 ? error : id_.accept(plan_.encode()));
        break;
    }
    case State::established:
        if (side_ == Side::client && plan_.client_hangs_up()) {
            call(Call::disconnect, id_.disconnect());
        } else {
            exchange();
        }
        break;
    case State::disconnected:
        if (!disconnect_called_) {
            call(Call::disconnect, id_.disconnect());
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

void Connection::act() {
    if (plan_.script.action == Action::destroy) {
        context_.score.count(Tally::destroyed);
        ended_ = expired_ = true;
    } else if (ended_ || model_.state() != plan_.script.stage) {
        return;
    } else if (plan_.script.action == Action::reject) {
        context_.score.count(Tally::rejected);
        call(Call::reject, id_.reject(plan_.encode()));
        end();
    } else {
        call(Call::disconnect, id_.disconnect());
    }
}

// Once the removal has begun an ended id stays, so that its DEVICE_REMOVAL can be checked.
void Connection::end() {
    ended_ = true;
    expired_ = !plan_.keeps_ended && !now().removing;
}

void Connection::call(Call call, int error) {
    if (call == Call::disconnect) {
        disconnect_called_ = true;
        if (model_.state() == State::established) {
            context_.score.count(Tally::disconnected);
        }
    }
    model_.called(call, error, now());
    if (error != 0) {
        end();
    }
}

int Connection::open_data_path() {
    try {
        data_.emplace(id_, context_.resources, serial_, plan_.token, side_);
        return 0;
    } catch (const std::system_error& error) {
        return error.code().value();
    }
}

int Connection::connect() {
    // librdmacm confirms a reply at once unless the id has no QP.
    if (acts_at(State::responded)) {
        return id_.connect(plan_.encode(), unused_qp_number);
    }
    const int error = open_data_path();
    return error != 0 ? error : id_.connect(plan_.encode());
}

void Connection::on_event(const cm::Event& event) {
    const State before = model_.state();
    model_.got(event.type, event.status, now());
    if (before == State::connecting) {
        check_private_data(event);
    }
    if (event.type == RDMA_CM_EVENT_ESTABLISHED && side_ == Side::client) {
        context_.score.count(Tally::established);
    }
    if (event.type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        context_.score.count_removal(before);
        ended_ = true;
        expired_ = plan_.quick_to_go;
    }
    proceed();
}

// The server sends the plan back with its accept or its reject.
void Connection::check_private_data(const cm::Event& event) const {
    const bool accepted =
        event.type == RDMA_CM_EVENT_ESTABLISHED || event.type == RDMA_CM_EVENT_CONNECT_RESPONSE;
    const bool refused = event.type == RDMA_CM_EVENT_REJECTED && !now().removing;
    if (refused && event.status != consumer_reject) {
        model_.fail("the reason is not the server's");
    }
    if ((accepted || (refused && plan_.script.action == Action::reject)) &&
        Plan::decode(event.data) != plan_) {
        model_.fail("the private data is not what the server sent");
    }
}

void Connection::on_timer() {
    act();
}

std::optional<std::chrono::milliseconds> Connection::take_timer() {
    if (!std::exchange(timer_wanted_, false)) {
        return std::nullopt;
    }
    return std::chrono::milliseconds(plan_.delay_ms);
}

void Connection::exchange() {
    if (side_ != Side::client || model_.state() != State::established || data_failed_ ||
        data_->awaiting_answer()) {
        return;
    }
    try {
        data_->send();
    } catch (const std::system_error& error) {
        on_data_error(error.what());
    }
}

void Connection::on_completion(const ibv_wc& completion) {
    if (completion.status != IBV_WC_SUCCESS) {
        on_data_error(ibv_wc_status_str(completion.status));
        return;
    }
    try {
        const DataPath::Result result = data_->on_completion(completion);
        if (result == DataPath::Result::corrupt) {
            model_.fail(fmt::format("message {} is not what the peer sent", data_->received()));
        }
        if (result != DataPath::Result::received) {
            return;
        }
        context_.score.count(Tally::messages);
        if (side_ == Side::server) {
            data_->send();
        } else if (plan_.script.action != Action::keep) {
            exchange(); // So that the end finds data in flight.
        }
    } catch (const std::system_error& error) {
        on_data_error(error.what());
    }
}

void Connection::on_data_error(std::string_view what) {
    const Circumstances world = now();
    if (!world.removing && !world.peer_leaves && !disconnect_called_) {
        model_.fail(fmt::format("data transfer failed: {}", what));
    }
    data_failed_ = true;
}

bool Connection::settled() const {
    switch (plan_.script.action) {
    case Action::keep:
        return data_ && data_->received() > 0;
    case Action::stall:
        return model_.state() == plan_.client_rest();
    default:
        return ended_;
    }
}

Load Connection::load() const {
    const State state = model_.state();
    const bool up = state == State::established && !data_failed_;
    if (side_ == Side::server) {
        return {};
    }
    return {
        .established = up && plan_.destination.on_target() && data_->received() > 0 ? 1 : 0,
        .exchanges = up && data_->awaiting_answer() ? 1 : 0,
        .handshakes = state == State::connecting || state == State::responded ? 1 : 0,
    };
}

} // namespace hawser::stress
