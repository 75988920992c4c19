// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What a connection and a failure have in common: a device, two ends and an owner.
#pragma once

#include <sys/types.h>

#include <chrono>

#include "tools/inspect/record.h"

namespace hawser::inspect {

// Any part may be unknown.
struct Endpoint {
    std::string host;             // An IP address, a GID, or "lid 3".
    std::optional<uint16_t> port; // Of one of rdma_cm's port spaces.
    std::string service;          // Otherwise the service id, in hexadecimal.

    // Takes "192.0.2.1:7471" or "[2001:db8::1]:7471".
    static Endpoint parse(const std::string& address);
    std::string text() const;
};

struct Owner {
    pid_t pid = 0;
    std::string name; // Of the process, if it is known, or with no pid, of the kernel module.

    // Takes a symbol as the kernel prints it: "function [module]".
    static Owner of_symbol(const std::string& symbol);

    // "rping[712]", "[nvme_rdma]", or empty.
    std::string text() const;
};

struct Subject {
    std::string device;
    Endpoint local;
    Endpoint peer;
    Owner owner;
    bool passive = false; // The peer asked for the connection.

    // What a line of either module knows. A second party's keys have a `prefix`.
    static Subject of(const Record& record, const std::string& prefix = "");
};

// "300ms", "42s", "5m", "3h" or "9d": rounded down, in the largest unit of which there are two.
std::string age_text(std::chrono::milliseconds age);

// "1 resend" or "2 resends".
std::string counted(int64_t count, std::string_view noun);

} // namespace hawser::inspect
