// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/application.h"

#include "isolation/hosts.h"
#include "support/steps.h"

namespace hawser::isolation {

ucm::Id routed_from(const ucm::Channel& channel, const std::string& source_ip,
                    const ucm::Address& destination, uint64_t uid) {
    ucm::Id id(channel, uid);
    ucm::check(id.resolve_addr(destination, ucm::Address(source_ip, 0)), "RESOLVE_ADDR");
    ucm::expect(channel, EventType::addr_resolved);
    ucm::check(id.resolve_route(), "RESOLVE_ROUTE");
    ucm::expect(channel, EventType::route_resolved);
    return id;
}

bool Application::belongs_to_storm(const ucm::Event& event) {
    return event.type() == EventType::connect_request ? event.param.conn.qp_num >> 16 == storm_qps
                                                      : event.uid == storm_uid;
}

template <typename Call> int Application::on(uint32_t handle, Call call) {
    ucm::Id id = ucm::Id::adopt(channel_, handle);
    const int error = call(id);
    id.release();
    return error;
}

ucm::rdma_ucm_conn_param Application::parameters(bool storm) {
    return ucm::conn_param((storm ? storm_qps : storm_qps + 1) << 16 | (++serial_ & 0xffff));
}

void Application::listen(uint16_t port) {
    ucm::listening(channel_, ucm::Address(ip_, port)).release();
}

std::vector<uint32_t> Application::route(const ucm::Address& destination, int count) {
    std::vector<uint32_t> handles(count);
    for (uint32_t& handle : handles) {
        handle = routed_from(channel_, ip_, destination, storm_uid).release();
    }
    return handles;
}

void Application::start(const ucm::Address& destination) {
    ucm::Id id(channel_, storm_uid);
    ucm::check(id.resolve_addr(destination, ucm::Address(ip_, 0)), "RESOLVE_ADDR");
    id.release();
}

void Application::connect(uint32_t handle) {
    ucm::check(on(handle, [&](const ucm::Id& id) { return id.connect(parameters(true)); }),
               "CONNECT");
}

void Application::disconnect(uint32_t handle) {
    on(handle, [](const ucm::Id& id) { return id.disconnect(); });
}

void Application::close(uint32_t handle) {
    ucm::check(ucm::Id::adopt(channel_, handle).destroy().error, "DESTROY_ID");
}

std::optional<ucm::Event> Application::next() {
    using std::chrono::milliseconds;
    for (;;) {
        const auto now = Clock::now();
        if (!held_.empty() && held_.front().first <= now) {
            const ucm::Event event = held_.front().second;
            held_.pop_front();
            return event;
        }
        const auto event = channel_.wait_event(
            held_.empty() ? milliseconds(20)
                          : std::chrono::ceil<milliseconds>(held_.front().first - now));
        if (held_.empty() && (!event || lateness == milliseconds(0))) {
            return event;
        }
        if (event) {
            held_.emplace_back(Clock::now() + lateness, *event);
        }
    }
}

// The other side may have gone meanwhile, so a call that is refused is no fault.
void Application::answer(const ucm::Event& event) {
    const bool storm = belongs_to_storm(event);
    switch (event.type()) {
    case EventType::addr_resolved:
        ucm::check(on(event.id, [](const ucm::Id& id) { return id.resolve_route(); }));
        break;
    case EventType::route_resolved:
        connect(event.id);
        break;
    case EventType::connect_request:
        on(event.id,
           [&](const ucm::Id& id) { return id.accept(parameters(storm), storm ? storm_uid : 1); });
        break;
    case EventType::connect_response:
        on(event.id, [](const ucm::Id& id) { return id.establish(); });
        break;
    case EventType::disconnected:
        disconnect(event.id);
        break;
    default:
        break;
    }
}

} // namespace hawser::isolation
