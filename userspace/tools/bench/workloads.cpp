// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/workloads.h"

#include <stdexcept>
#include <string>

#include "tools/bench/options.h"

namespace hawser::bench {
namespace {

// Linux has 28,232 ephemeral ports by default, and one listening port can use each only once.
constexpr uint32_t most_per_port = 25000;

// clang-format off
constexpr Workload workload_table[] = {
    {"serial", "Connect and disconnect, one at a time", 500, most_ids, true, Hosts::any, run_serial},
    {"serial-qp", "The same with QPs", 100, most_ids, false, Hosts::any, run_serial_qp},
    {"burst", "Connect all at once, then disconnect all at once", 16000, most_per_port, true, Hosts::any, run_burst},
    {"burst-qp", "The same with QPs", 500, most_per_port, false, Hosts::any, run_burst_qp},
    {"burst-exit", "A burst that ends with the client closing its file", 16000, most_per_port, false, Hosts::any, run_burst_exit},
    {"connect", "The first half of a burst", 1000, most_per_port, false, Hosts::any, run_connect},
    {"spread", "A burst over eight listening ports", 10000, 8 * most_per_port, false, Hosts::any, run_spread},
    {"hold", "Set up 10,000 at a time, hold them all, then close likewise", 10000, most_ids, false, Hosts::one, run_hold},
    {"backlog", "Connect at a backlog of 8, with the server 1 s late", 64, most_per_port, true, Hosts::any, run_backlog},
    {"removal", "Remove the device under connections", 16000, most_per_port, true, Hosts::one, run_removal},
    {"fan-in", "64 hosts connect to one listener", 16000, most_per_port, false, Hosts::star, run_storm},
    {"all-to-all", "16 hosts connect to each other", 16000, most_per_port, false, Hosts::mesh, run_storm},
    {"restart", "64 hosts reconnect to a server that restarts", 16000, most_per_port, false, Hosts::star, run_restart},
    {"unread", "Destroy ids that have unread events", 20000, most_per_port, true, Hosts::one, run_unread},
    {"lost-req", "Connect to a known peer, losing the first REQ", 1, 100, true, Hosts::one, run_lost_known},
    {"lost-req-new", "The same to a peer never heard from", 1, 1, true, Hosts::one, run_lost_new},
    {"binds", "Bind to ephemeral ports, then destroy", 20000, most_per_port, false, Hosts::one, run_binds},
    {"listeners", "Listen on the wildcard address, then destroy", 10000, 50000, false, Hosts::one, run_listeners},
    {"cmtime", "librdmacm's cmtime", 500, most_per_port, false, Hosts::one, run_cmtime},
    {"floor-serial", "Five MADs a connection with no CM, one at a time", 500, most_ids, false, Hosts::one, run_floor_serial},
    {"floor-window", "The same, 64 at a time", 4000, most_ids, false, Hosts::one, run_floor_window},
};
// clang-format on

} // namespace

std::span<const Workload> workloads() {
    return workload_table;
}

const Workload& workload_named(std::string_view name) {
    for (const Workload& workload : workloads()) {
        if (workload.name == name) {
            return workload;
        }
    }
    throw std::invalid_argument("'" + std::string(name) + "' is not a workload; see --help");
}

} // namespace hawser::bench
