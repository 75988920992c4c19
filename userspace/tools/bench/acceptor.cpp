// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/acceptor.h"

#include "lib/error.h"

namespace hawser::bench {

Acceptor::Acceptor(const Address& address, uint32_t ports, uint32_t backlog, uint32_t count,
                   const std::optional<std::string>& qp_device)
    : ports_(ports), ends_(ports + count, qp_device) {
    for (; used_ < ports; used_++) {
        const Address local = address.with_port(address.port() + used_);
        const ucm::Id& id = ends_[used_].id = ucm::Id(ends_.channel(), used_ + 1);
        const std::string what = "listen on " + local.to_string();
        ucm::check(id.bind(ucm_address(local)), what.c_str());
        ucm::check(id.listen(backlog), what.c_str());
    }
}

Acceptor::~Acceptor() {
    if (!thread_.joinable()) {
        return;
    }
    std::unique_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
    while (!stopped_) {
        wake(thread_.native_handle());
        changed_.wait_for(lock, std::chrono::milliseconds(10));
    }
    lock.unlock();
    thread_.join();
}

void Acceptor::start(std::chrono::milliseconds delay) {
    if (thread_.joinable()) {
        throw std::invalid_argument("the server has started already");
    }
    thread_ = std::thread(&Acceptor::serve, this, Clock::now() + delay);
}

bool Acceptor::await(uint32_t outcomes, uint32_t closed, std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    wanted_outcomes_ = outcomes;
    wanted_closed_ = closed;
    const bool in_time = changed_.wait_for(lock, timeout, [&] { return error_ || reached(); });
    wanted_outcomes_ = wanted_closed_ = UINT32_MAX;
    if (error_) {
        std::rethrow_exception(error_);
    }
    return in_time;
}

Seen Acceptor::seen() {
    const std::lock_guard lock(mutex_);
    if (error_) {
        std::rethrow_exception(error_);
    }
    return seen_;
}

bool Acceptor::reached() const {
    return seen_.established + seen_.failed >= wanted_outcomes_ && seen_.closed >= wanted_closed_;
}

void Acceptor::serve(Clock::time_point from) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, from, [&] { return stopping_.load(); });
    lock.unlock();

    std::exception_ptr error;
    try {
        while (!stopping_) {
            if (const auto event = ends_.next_event()) {
                handle(*event);
            }
        }
    } catch (const std::exception&) {
        error = std::current_exception();
    }
    lock.lock();
    error_ = error;
    stopped_ = true;
    changed_.notify_all();
}

void Acceptor::handle(const ucm::Event& event) {
    using enum ucm::EventType;
    const size_t index = event.uid - 1;
    switch (event.type()) {
    case connect_request:
        accept(event.id);
        break;
    case established:
        count(&Seen::established);
        break;
    case disconnected:
    case device_removal:
        // The destroy answers the client's DREQ.
        Ends::destroy(ends_[index]);
        if (index >= ports_) {
            count(&Seen::closed);
        }
        break;
    case timewait_exit:
    case addr_change:
        break;
    default:
        Ends::destroy(ends_[index]);
        count(&Seen::failed);
    }
}

void Acceptor::accept(uint32_t handle) {
    if (used_ == ends_.size()) {
        ends_.grow();
    }
    End& end = ends_[used_++];
    end.id = ucm::Id::adopt(ends_.channel(), handle);
    ucm::rdma_ucm_conn_param param;
    if (ends_.prepare(end, param) != 0 || Ends::make_ready(end) != 0 ||
        end.id.accept(param, used_) != 0) {
        Ends::destroy(end);
        count(&Seen::failed);
    }
}

void Acceptor::count(uint32_t Seen::*what) {
    const std::lock_guard lock(mutex_);
    seen_.*what += 1;
    if (reached()) {
        changed_.notify_all();
    }
}

} // namespace hawser::bench
