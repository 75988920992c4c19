// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A program with many connections on one rdma_ucm file. Its ids last until it ends or closes them.
#pragma once

#include <deque>

#include "lib/ucm.h"

namespace hawser::isolation {

using Clock = std::chrono::steady_clock;
using ucm::EventType;

// An id on `source_ip`, with a route to `destination`. Nothing else may happen on the channel.
ucm::Id routed_from(const ucm::Channel& channel, const std::string& source_ip,
                    const ucm::Address& destination, uint64_t uid = 1);

class Application {
public:
    // That of a storm's ids, as opposed to those of bystanders who use the same service.
    static constexpr uint64_t storm_uid = 2;
    static bool belongs_to_storm(const ucm::Event& event);

    explicit Application(std::string ip) : ip_(std::move(ip)) {}

    void listen(uint16_t port);
    // Makes ids with routes, and returns their handles.
    std::vector<uint32_t> route(const ucm::Address& destination, int count);
    // Begins to make one. answer() does the rest, up to the connect.
    void start(const ucm::Address& destination);
    void connect(uint32_t handle);
    void disconnect(uint32_t handle);
    void close(uint32_t handle);

    // The next event, `lateness` after it came, or nothing if there is none for a moment.
    std::optional<ucm::Event> next();
    // Takes the next step towards a connection, or agrees to its end.
    void answer(const ucm::Event& event);

    std::chrono::milliseconds lateness{0};

private:
    template <typename Call> int on(uint32_t handle, Call call);
    ucm::rdma_ucm_conn_param parameters(bool storm);

    std::string ip_;
    ucm::Channel channel_;
    uint32_t serial_ = 0;
    std::deque<std::pair<Clock::time_point, ucm::Event>> held_;
};

} // namespace hawser::isolation
