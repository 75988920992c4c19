// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/client.h"

#include <algorithm>
#include <utility>

namespace hawser::bench {

void agree(Tally& tally, uint32_t at_server, bool complete) {
    const uint32_t missing = tally.done - std::min(tally.done, at_server);
    tally.done -= missing;
    tally.failed += complete ? missing : 0;
}

Client::Client(const std::vector<Address>& servers, uint32_t ports, uint32_t count,
               const std::optional<std::string>& qp_device)
    : ends_(count, qp_device), progress_(count) {
    for (uint32_t port = 0; port < ports; port++) {
        for (const Address& server : servers) {
            destinations_.push_back(ucm_address(server.with_port(server.port() + port)));
        }
    }
}

Tally Client::resolve(const Alarm& alarm) {
    Tally tally = drive(all_at_once, alarm, &Client::start_resolve);
    for (size_t index = 0; index < ends_.size(); index++) {
        if (progress_[index].step == Step::resolving) {
            fail(index);
        }
    }
    return tally;
}

Tally Client::connect(uint32_t window, const Alarm& alarm) {
    return drive(window, alarm, &Client::start_connect);
}

Tally Client::live(const Alarm& alarm) {
    whole_life_ = true;
    return drive(1, alarm, &Client::start_connect);
}

Tally Client::disconnect(uint32_t window, const Alarm& alarm) {
    return drive(window, alarm, &Client::start_disconnect);
}

Tally Client::await_end(const Alarm& alarm) {
    return drive(all_at_once, alarm, &Client::start_waiting);
}

uint32_t Client::held() {
    while (ends_.channel().readable()) {
        if (const auto event = ends_.next_event()) {
            handle(*event);
        }
    }
    return std::count_if(progress_.begin(), progress_.end(),
                         [](const Progress& one) { return one.step == Step::up; });
}

Tally Client::drive(uint32_t window, const Alarm& alarm, void (Client::*start)(size_t)) {
    tally_ = {};
    tally_.latencies.reserve(ends_.size());
    size_t next = 0;
    while ((next < ends_.size() || under_way_ > 0) && !alarm.rang()) {
        if (next < ends_.size() && under_way_ < window) {
            (this->*start)(next++);
        } else if (const auto event = ends_.next_event()) {
            handle(*event);
        }
    }
    return std::exchange(tally_, {});
}

void Client::begin(size_t index, Step step) {
    progress_[index] = {step, Clock::now()};
    under_way_++;
}

void Client::create(size_t index, Step step) {
    begin(index, step);
    const ucm::Id& id = ends_[index].id = ucm::Id(ends_.channel(), index + 1);
    if (id.resolve_addr(destinations_[index % destinations_.size()], source_, resolve_timeout_ms)) {
        fail(index);
    }
}

// Returns an errno.
int Client::request(End& end) {
    ucm::rdma_ucm_conn_param param;
    const int error = ends_.prepare(end, param);
    return error != 0 ? error : end.id.connect(param);
}

void Client::start_resolve(size_t index) {
    create(index, Step::resolving);
}

void Client::start_connect(size_t index) {
    if (progress_[index].step != Step::resolved) {
        create(index, Step::connecting);
        return;
    }
    begin(index, Step::connecting);
    if (request(ends_[index]) != 0) {
        fail(index);
    }
}

void Client::start_disconnect(size_t index) {
    start_waiting(index);
    if (progress_[index].step == Step::closing && ends_[index].id.disconnect() != 0) {
        fail(index);
    }
}

void Client::start_waiting(size_t index) {
    if (progress_[index].step == Step::up) {
        begin(index, Step::closing);
    }
}

void Client::handle(const ucm::Event& event) {
    const size_t index = event.uid - 1;
    if (event.type() != ucm::EventType::timewait_exit && advance(index, event) != 0) {
        fail(index);
    }
}

// Returns an errno.
int Client::advance(size_t index, const ucm::Event& event) {
    using enum ucm::EventType;
    End& end = ends_[index];
    Step& step = progress_[index].step;
    if (event.code() != 0) {
        return ECONNABORTED;
    }
    switch (event.type()) {
    case addr_resolved:
        return end.id.resolve_route(resolve_timeout_ms);
    case route_resolved:
        if (step == Step::connecting) {
            return request(end);
        }
        succeed(index, Step::resolved);
        return 0;
    case connect_response:
        if (Ends::make_ready(end) != 0 || end.id.establish() != 0) {
            return ECONNABORTED;
        }
        if (whole_life_) {
            step = Step::closing;
            return end.id.disconnect();
        }
        succeed(index, Step::up);
        return 0;
    case disconnected:
    case device_removal:
        if (step != Step::closing) {
            return ECONNRESET;
        }
        Ends::destroy(end);
        succeed(index, Step::none);
        return 0;
    default:
        return EPROTO;
    }
}

void Client::succeed(size_t index, Step step) {
    tally_.latencies.push_back(seconds_since(progress_[index].began));
    tally_.done++;
    progress_[index].step = step;
    under_way_--;
}

void Client::fail(size_t index) {
    Ends::destroy(ends_[index]);
    if (std::exchange(progress_[index].step, Step::none) == Step::up) {
        tally_.done -= std::min(tally_.done, 1U);
    } else {
        under_way_--;
    }
    tally_.failed++;
}

} // namespace hawser::bench
