// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The active ends of a workload's connections.
#pragma once

#include <vector>

#include "tools/bench/alarm.h"
#include "tools/bench/ends.h"

namespace hawser::bench {

// How one batch of steps went. Those that the alarm cut short are in neither count.
struct Tally {
    uint32_t done = 0;
    uint32_t failed = 0;
    std::vector<double> latencies; // Seconds, of those that were done.
};

// A step counts as done only if both ends saw it. `at_server` is how many that did.
void agree(Tally& tally, uint32_t at_server, bool complete);

inline constexpr uint32_t all_at_once = UINT32_MAX;

class Client {
public:
    // The connections go to each server in turn, and to `ports` ports from the one in its address.
    Client(const std::vector<Address>& servers, uint32_t ports, uint32_t count,
           const std::optional<std::string>& qp_device = {});

    // For a host on which routing would choose another address.
    void bind_to(const Address& source) { source_ = ucm_address(source.with_port(0)); }

    // Creates every id, and resolves its address and route.
    Tally resolve(const Alarm& alarm);

    // Connects every id, with at most `window` under way. It first does the above if need be.
    Tally connect(uint32_t window, const Alarm& alarm);

    // The same one at a time, but each is disconnected and destroyed before the next begins.
    Tally live(const Alarm& alarm);

    // Disconnects likewise, and destroys each id when the server has answered.
    Tally disconnect(uint32_t window, const Alarm& alarm);

    // Destroys each id when its connection or its device goes.
    Tally await_end(const Alarm& alarm);

    // Reads the events that are waiting, and counts the connections that are still up.
    uint32_t held();

    void close() { ends_.close(); }

private:
    enum class Step : uint8_t { none, resolving, resolved, connecting, up, closing };

    struct Progress {
        Step step = Step::none;
        Clock::time_point began;
    };

    Tally drive(uint32_t window, const Alarm& alarm, void (Client::*start)(size_t));
    void begin(size_t index, Step step);
    void create(size_t index, Step step);
    int request(End& end);
    void start_resolve(size_t index);
    void start_connect(size_t index);
    void start_disconnect(size_t index);
    void start_waiting(size_t index);
    void handle(const ucm::Event& event);
    int advance(size_t index, const ucm::Event& event);
    void succeed(size_t index, Step step);
    void fail(size_t index);

    std::vector<ucm::Address> destinations_;
    ucm::Address source_;
    Ends ends_;
    std::vector<Progress> progress_;
    uint32_t under_way_ = 0;
    bool whole_life_ = false;
    Tally tally_;
};

} // namespace hawser::bench
