// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/ends.h"

#include <fcntl.h>

#include <atomic>
#include <random>

#include "lib/error.h"

namespace hawser::bench {
namespace {

// Without QPs the numbers are made up. They do not repeat soon, even from run to run, since a peer
// that remembers one would reject the new connection. Devices count their own from the bottom.
uint32_t made_up_qp_number() {
    constexpr uint32_t upper_half = 1U << 23;
    static std::atomic<uint32_t> next = std::random_device()();
    return upper_half + next++ % (upper_half - 1);
}

int move_qp(const End& end, ucm::QpState state) {
    auto reply = end.id.qp_attr(state);
    reply.body.qp_state = state;
    return reply.error != 0 ? reply.error : end.qp->modify(reply.body);
}

} // namespace

Ends::Ends(size_t count, const std::optional<std::string>& qp_device) : ends_(count) {
    check(fcntl(channel_.fd(), F_SETFL, 0), "fcntl");
    if (qp_device) {
        domain_.emplace(*qp_device);
        queue_.emplace(domain_->get()->context, 1);
    }
}

std::optional<ucm::Event> Ends::next_event() const {
    const auto reply = channel_.get_event();
    if (reply.error == EINTR) {
        return std::nullopt;
    }
    return reply.value();
}

int Ends::prepare(End& end, ucm::rdma_ucm_conn_param& param) {
    if (!domain_) {
        param = ucm::conn_param(made_up_qp_number());
        return 0;
    }
    end.qp.emplace(domain_->get(), *queue_, 1);
    param = ucm::conn_param(end.qp->number());
    return move_qp(end, ucm::qp_init);
}

int Ends::make_ready(const End& end) {
    if (!end.qp) {
        return 0;
    }
    const int error = move_qp(end, ucm::qp_rtr);
    return error != 0 ? error : move_qp(end, ucm::qp_rts);
}

void Ends::destroy(End& end) {
    end.qp.reset();
    end.id = {};
}

void Ends::close() {
    channel_.close();
    for (End& end : ends_) {
        end.id.release();
        end.qp.reset();
    }
}

} // namespace hawser::bench
