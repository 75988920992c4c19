// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The workloads that make and destroy ids, and send no message.
#include "lib/error.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

constexpr uint16_t first_wildcard_port = 10000;

// Times `step`, which returns an errno, for each of the ends.
template <typename Step> Tally each(Ends& ends, const Alarm& alarm, Step step) {
    Tally tally;
    tally.latencies.reserve(ends.size());
    for (size_t index = 0; index < ends.size() && !alarm.rang(); index++) {
        const auto began = Clock::now();
        if (step(ends[index].id, index) == 0) {
            tally.latencies.push_back(seconds_since(began));
            tally.done++;
        } else {
            tally.failed++;
        }
    }
    return tally;
}

int destroy_id(ucm::Id& id, size_t) {
    return id.destroy().error;
}

// The latencies are those of creating and setting up one id.
template <typename SetUp>
Samples make_and_destroy(Rig& rig, uint32_t count, const char* name, SetUp set_up) {
    Ends ends(count, {});
    Phase phase(rig, name);
    Tally tally = each(ends, phase.alarm(), [&](ucm::Id& id, size_t index) {
        id = ucm::Id(ends.channel());
        return set_up(id, index);
    });
    tally.failed += each(ends, phase.alarm(), destroy_id).failed;
    return {phase.finish(tally, true, Aftermath::prompt)};
}

} // namespace

Samples run_unread(Rig& rig, uint32_t count) {
    const ucm::Address server = ucm_address(rig.server_address().with_port(first_port));
    Ends ends(count, {});
    for (size_t index = 0; index < count; index++) {
        check_interrupt();
        ends[index].id = ucm::Id(ends.channel());
        ucm::check(ends[index].id.resolve_addr(server, {}, resolve_timeout_ms), "RESOLVE_ADDR");
    }
    // The events cannot be counted without reading them. But one more id, on a channel of its own,
    // is behind all the others, and the phase then waits for quiet.
    const ucm::Channel other;
    const ucm::Id last(other);
    ucm::check(last.resolve_addr(server, {}, resolve_timeout_ms), "RESOLVE_ADDR");
    const std::chrono::milliseconds patience(resolve_timeout_ms);
    if (!await_readable(other.fd(), patience) || !await_readable(ends.channel().fd(), patience)) {
        throw EnvironmentError("the ids got no events");
    }

    Phase phase(rig, "destroy");
    Tally tally = each(ends, phase.alarm(), destroy_id);
    if (tally.done == count && ends.channel().readable()) {
        tally.failed++; // An event has outlived its id.
    }
    return {phase.finish(tally, true, Aftermath::prompt)};
}

Samples run_binds(Rig& rig, uint32_t count) {
    const ucm::Address local = ucm_address(rig.server_address());
    return make_and_destroy(rig, count, "bind",
                            [&](const ucm::Id& id, size_t) { return id.bind(local); });
}

Samples run_listeners(Rig& rig, uint32_t count) {
    const ucm::Address any("0.0.0.0");
    return make_and_destroy(rig, count, "listen", [&](const ucm::Id& id, size_t index) {
        const int error = id.bind(any.with_port(first_wildcard_port + index));
        return error != 0 ? error : id.listen();
    });
}

} // namespace hawser::bench
