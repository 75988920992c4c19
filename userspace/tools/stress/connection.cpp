// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/connection.h"

#include <fmt/core.h>

#include <functional>
#include <system_error>
#include <utility>

namespace hawser::stress {
namespace {

constexpr std::chrono::milliseconds nudge_interval{100};

} // namespace

std::string Connection::label() const {
    return (side_ == Side::client ? "client of " : "server of ") + plan_.describe();
}

Circumstances Connection::now() const {
    return plan_.circumstances(side_, context_.target_removing);
}

bool Connection::acts_at(State state) const {
    return plan_.script.actor == side_ && plan_.script.stage == state &&
           plan_.script.action != Action::keep;
}

void Connection::proceed() {
    while (!ended_) {
        const State state = model().state();
        if (acts_at(state)) {
            if (plan_.script.action == Action::stall || std::exchange(reached_stage_, true)) {
                return;
            }
            if (plan_.delay_ms == 0) {
                act();
                return;
            }
            timer_wanted_ = std::chrono::milliseconds(plan_.delay_ms);
            if (state == State::requested || plan_.script.action == Action::reject) {
                return;
            }
        }
        take_step();
        if (model().state() == state) {
            return;
        }
    }
}

void Connection::use_connection() {
    if (side_ == Side::client && plan_.client_hangs_up()) {
        disconnect();
    } else {
        exchange();
    }
}

void Connection::act() {
    if (plan_.script.action == Action::destroy) {
        context_.score.count(Tally::destroyed);
        ended_ = expired_ = true;
    } else if (ended_ || model().state() != plan_.script.stage) {
        return;
    } else if (plan_.script.action == Action::reject) {
        context_.score.count(Tally::rejected);
        reject();
        end();
    } else {
        disconnect();
    }
}

// Once the removal has begun an ended id stays, so that its DEVICE_REMOVAL is checked.
void Connection::end() {
    ended_ = true;
    expired_ = !plan_.keeps_ended && !now().removing;
}

void Connection::use_qp(cm::QueuePair qp) {
    data_.emplace(std::move(qp), context_.resources, context_.serial, plan_.token, side_);
}

void Connection::note_disconnect() {
    disconnect_called_ = true;
    if (model().state() == State::established) {
        context_.score.count(Tally::disconnected);
    }
}

void Connection::note_removal(State before) {
    context_.score.count_removal(before);
    ended_ = true;
    expired_ = plan_.quick_to_go;
}

void Connection::on_timer() {
    if (plan_.script.action == Action::keep) {
        nudge();
    } else {
        act();
    }
}

std::optional<std::chrono::milliseconds> Connection::take_timer() {
    return std::exchange(timer_wanted_, std::nullopt);
}

bool Connection::carries_data() const {
    return model().state() == State::established && !data_failed_;
}

void Connection::post(void (DataPath::*operation)()) {
    try {
        std::invoke(operation, *data_);
    } catch (const std::system_error& error) {
        on_data_error(error.what());
    }
}

void Connection::exchange() {
    if (side_ != Side::client || !carries_data() || data_->awaiting_answer()) {
        return;
    }
    post(&DataPath::send);
    if (layout().siw && plan_.script.action == Action::keep && data_->received() == 0) {
        timer_wanted_ = nudge_interval;
    }
}

// siw leaves what arrives before the server's accept has returned unread, until more follows.
void Connection::nudge() {
    if (!carries_data() || data_->received() > 0) {
        return;
    }
    post(&DataPath::write_nothing);
    timer_wanted_ = nudge_interval;
}

void Connection::on_completion(const ibv_wc& completion) {
    if (completion.status != IBV_WC_SUCCESS) {
        on_data_error(ibv_wc_status_str(completion.status));
        return;
    }
    try {
        const DataPath::Result result = data_->on_completion(completion);
        if (result == DataPath::Result::corrupt) {
            model().fail(
                fmt::format("SEND {} is corrupt: it is not what the peer sent", data_->received()));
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
        model().fail(fmt::format("data transfer failed: {}", what));
    }
    data_failed_ = true;
}

bool Connection::settled() const {
    switch (plan_.script.action) {
    case Action::keep:
        return data_ && data_->received() > 0;
    case Action::stall:
        return model().state() == plan_.client_rest();
    default:
        return ended_;
    }
}

Load Connection::load() const {
    const State state = model().state();
    const bool up = carries_data();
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
