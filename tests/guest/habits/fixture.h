// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Software devices that have hardware drivers' habits, and something for each to talk to.
#pragma once

#include "lib/peer/exchange.h"
#include "support/guest_test.h"
#include "support/softib_habits.h"
#include "support/steps.h"

namespace hawser::habits {

using peer::Exchange;
using peer::Kind;
using softib::Habits;
using ucm::EventType;

// It lasts as long as the program, and so do its counts.
const softib::Fabric& fabric();

// What a counter has gained since this object was made.
class Gain {
public:
    int64_t of(const std::string& counter) const {
        return fabric().count(counter) - before_.at(counter);
    }

private:
    Counts before_ = fabric().counters();
};

// A RoCE device with a listener, and a scripted peer on its link.
class Scripted {
public:
    static constexpr const char* host_ip = "203.0.113.1";

    explicit Scripted(const Habits& habits);

    // Sends a REQ, and takes over the id that it makes.
    ucm::Id request(const peer::Message& req) const;
    // The same, and returns once the kernel would answer a copy with an MRA.
    ucm::Id pending(const peer::Message& req);
    // Accepts, and returns the REP.
    peer::Message accept(const ucm::Id& id, Exchange& remote);
    // The whole handshake.
    ucm::Id establish(Exchange remote);
    // A file of the port in sysfs, if it can be read.
    std::optional<std::string> port_file(const std::string& name);

    softib::LinkAdapter adapter;
    peer::Link link;
    peer::Peer peer;
    ucm::Channel channel;
    ucm::Id listener;
    uint64_t service;

private:
    std::vector<ucm::Id> followers_;
};

enum class LinkLayer { infiniband, ethernet };

// A client's device and a server's with the same habits: on the switch, or on the ends of a veth.
class Hosts {
public:
    Hosts(LinkLayer layer, const Habits& habits);

    // A client's id with a route to the listener.
    ucm::Id routed() const;

    softib::Device near;
    softib::Device far;
    ucm::Channel client;
    ucm::Channel server;

private:
    ucm::Address source_;
    ucm::Address destination_;
    ucm::Id listener_;
};

} // namespace hawser::habits
