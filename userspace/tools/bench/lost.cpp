// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The workloads that lose a REQ. rxe's loopback cannot lose one, so the server here is a scripted
// peer behind a TAP interface.
#include <fmt/core.h>

#include <future>
#include <map>

#include "lib/error.h"
#include "lib/peer/exchange.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

constexpr const char* tap_name = "hawser3";
constexpr uint32_t acquaintance = 20; // The connections that make a peer known.

std::string tap_host(uint32_t number) {
    return fmt::format("203.0.113.{}", number);
}

// Accepts and closes connections at once, on a thread of its own.
class Responder {
public:
    Responder(peer::Link& link, const std::string& host)
        : peer_(link, host), thread_(std::async(std::launch::async, [this] { serve(); })) {}
    ~Responder() { stopping_ = true; }

    Address address() const { return Address(peer_.ip()); }

    // From now on, ignores the first copy of each REQ.
    void start_losing() { losing_ = true; }

    // Stops, and returns the number of REQs that it ignored.
    uint32_t finish() {
        stopping_ = true;
        thread_.get();
        return lost_;
    }

private:
    void serve() {
        while (!stopping_) {
            if (const auto message = peer_.receive(quiet_slice)) {
                answer(*message);
            }
        }
    }

    void answer(const peer::Message& message) {
        const auto [entry, first] = exchanges_.try_emplace(message[peer::local_id], peer_);
        peer::Exchange& exchange = entry->second;
        if (message.kind() == peer::Kind::req && first && losing_) {
            lost_++;
        } else if (message.kind() == peer::Kind::req) {
            exchange.learn(message);
            peer_.send(exchange.rep());
        } else if (message.kind() == peer::Kind::dreq) {
            exchange.learn(message);
            peer_.send(exchange.drep());
        }
    }

    peer::Peer peer_;
    std::map<uint64_t, peer::Exchange> exchanges_;
    uint32_t lost_ = 0;
    std::atomic<bool> losing_ = false;
    std::atomic<bool> stopping_ = false;
    std::future<void> thread_; // Last, since its destructor waits for serve().
};

// Every round has a new device, so that a stack knows only what this round has taught it.
peer::Link tap_link() {
    check_free(tap_name, Address(tap_host(1)));
    return {tap_name, tap_name, tap_host(1)};
}

Sample recover(Rig& rig, Responder& responder, uint32_t count) {
    Client client({responder.address().with_port(first_port)}, 1, count);
    responder.start_losing();
    Phase phase(rig, "recover", {tap_name});
    Sample sample = phase.finish(client.connect(1, phase.alarm()), true, Aftermath::prompt);
    if (sample.finished) {
        client.disconnect(all_at_once, Alarm(rig.options().limit));
    }
    if (responder.finish() < sample.done) {
        throw std::logic_error("a connection was made without a lost REQ");
    }
    return sample;
}

} // namespace

Samples run_lost_known(Rig& rig, uint32_t count) {
    peer::Link link = tap_link();
    device_with(Address(tap_host(1)));
    Responder responder(link, tap_host(2));
    const Tally met = Client({responder.address().with_port(first_port)}, 1, acquaintance)
                          .live(Alarm(longest_unrest));
    check_interrupt();
    if (met.done != acquaintance) {
        throw EnvironmentError("the scripted peer cannot be reached");
    }
    return {recover(rig, responder, count)};
}

Samples run_lost_new(Rig& rig, uint32_t count) {
    peer::Link link = tap_link();
    device_with(Address(tap_host(1)));
    Responder responder(link, tap_host(2));
    return {recover(rig, responder, count)};
}

} // namespace hawser::bench
