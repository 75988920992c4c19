// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The floor, which the module hawser_floor measures: see kmod/testing/floor/main.c.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "lib/command.h"
#include "lib/error.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

Samples floor_with(Rig& rig, uint32_t count, uint32_t window) {
    load_module("hawser_floor");
    const Fd file = Fd::open("/sys/kernel/debug/hawser_floor", O_RDWR);
    const std::string order = fmt::format("{} {} {}", rig.server_address().host(), count, window);

    Phase phase(rig, "exchange");
    check(write(file.get(), order.data(), order.size()), "run hawser_floor");
    Tally tally;
    int64_t messages = 0;
    double nanoseconds = 0;
    std::istringstream(read_to_end(file.get())) >> tally.done >> messages >> nanoseconds;

    Sample sample = phase.finish(tally, tally.done == count, Aftermath::prompt);
    sample.elapsed = nanoseconds / 1e9;
    sample.usage.messages = messages;
    return {sample};
}

} // namespace

Samples run_floor_serial(Rig& rig, uint32_t count) {
    return floor_with(rig, count, 1);
}

Samples run_floor_window(Rig& rig, uint32_t count) {
    return floor_with(rig, count, 64);
}

} // namespace hawser::bench
