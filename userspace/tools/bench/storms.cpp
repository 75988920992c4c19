// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The workloads in which many hosts connect at once, while a bystander is timed.
#include <algorithm>
#include <deque>
#include <future>
#include <memory>

#include "lib/error.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds bystander_pause(50);

void add(Tally& sum, const Tally& one) {
    sum.done += one.done;
    sum.failed += one.failed;
    sum.latencies.insert(sum.latencies.end(), one.latencies.begin(), one.latencies.end());
}

// With the largest backlog that the system allows.
std::unique_ptr<Acceptor> listen_on(const Host& host, const Address& address, uint32_t count) {
    const InNetns there(host.netns());
    auto acceptor = std::make_unique<Acceptor>(address, 1, 0, count, std::nullopt);
    acceptor->start({});
    return acceptor;
}

// One connect and disconnect with each server.
Tally visit(const Host& host, const std::vector<Address>& servers, const Alarm& alarm) {
    const InNetns there(host.netns());
    Client client(servers, 1, servers.size());
    client.bind_to(host.address());
    return client.live(alarm);
}

// A host that keeps connecting to another service of a host in the storm, and disconnecting.
class Bystander {
public:
    Bystander(const Host& host, const Host& server)
        : host_(host), service_(server.address().with_port(first_port + 1)),
          acceptor_(listen_on(server, service_, 1)) {
        visit(host_, {service_}, Alarm(warm_up_limit));
    }

    void start(milliseconds limit);

    // Its time is that of the slowest connection, failed or not.
    Sample finish();

private:
    const Host& host_;
    Address service_;
    std::unique_ptr<Acceptor> acceptor_;
    std::future<Tally> tally_;
    std::promise<void> stop_; // After the last, so that an exception ends the thread too.
};

void Bystander::start(milliseconds limit) {
    tally_ = std::async(std::launch::async, [this, limit, stop = stop_.get_future()] {
        const Alarm alarm(limit);
        Tally tally;
        do {
            const auto began = Clock::now();
            const bool done = visit(host_, {service_}, alarm).done > 0;
            (done ? tally.done : tally.failed)++;
            tally.latencies.push_back(seconds_since(began));
        } while (!alarm.rang() && stop.wait_for(bystander_pause) == std::future_status::timeout);
        return tally;
    });
}

Sample Bystander::finish() {
    stop_.set_value();
    const Tally tally = tally_.get();
    return {.phase = "bystander",
            .done = tally.done,
            .failed = tally.failed,
            .elapsed = percentile(tally.latencies, 100).value_or(0),
            .p50 = percentile(tally.latencies, 50),
            .p99 = percentile(tally.latencies, 99),
            .usage = {}};
}

// Clients that each make their share of the connections, to every server but their own in turn.
// Addresses are resolved off the clock: with so many devices in one kernel, that would dominate.
class Storm {
public:
    Storm(Rig& rig, uint32_t count);

    Samples connect();

    // The servers exit and come back, and each client replaces its connections once all have ended.
    Samples reconnect();

    // Drops everything, off the clock.
    void end();

private:
    using Clients = std::deque<Client>;

    std::vector<Address> servers_of(size_t client) const;
    void listen();
    void resolve(Clients& clients);
    template <typename Step> Tally on_each_client(milliseconds limit, Step step);
    template <typename Run> Samples timed(const char* name, Run run);
    uint32_t established(uint32_t wanted, const Alarm& alarm);

    Rig& rig_;
    const Fabric& fabric_;
    uint32_t count_;
    std::vector<std::unique_ptr<Acceptor>> acceptors_;
    Clients clients_;
    Clients successors_;
};

Storm::Storm(Rig& rig, uint32_t count) : rig_(rig), fabric_(rig.fabric()), count_(count) {
    listen();
    const Tally warm = on_each_client(warm_up_limit, [&](size_t index, const Alarm& alarm) {
        return visit(*fabric_.clients()[index], servers_of(index), alarm);
    });
    check_interrupt();
    if (warm.done == 0) {
        throw EnvironmentError("no RDMA connection between namespaces works");
    }
    listen();
    resolve(clients_);
}

std::vector<Address> Storm::servers_of(size_t client) const {
    const std::vector<const Host*>& servers = fabric_.servers();
    std::vector<Address> addresses;
    for (size_t step = 1; step <= servers.size(); step++) {
        const Host* server = servers[(client + step) % servers.size()];
        if (server != fabric_.clients()[client]) {
            addresses.push_back(server->address());
        }
    }
    return addresses;
}

// An id that fails here is made again on the clock, where a failure counts.
void Storm::resolve(Clients& clients) {
    for (const Host* host : fabric_.clients()) {
        const size_t index = clients.size();
        clients.emplace_back(servers_of(index), 1, (count_ + index) / fabric_.clients().size())
            .bind_to(host->address());
        const InNetns there(host->netns());
        clients.back().resolve(Alarm(warm_up_limit));
    }
}

void Storm::listen() {
    acceptors_.clear();
    for (const Host* server : fabric_.servers()) {
        const uint32_t share = count_ / fabric_.servers().size() + 1;
        acceptors_.push_back(listen_on(*server, server->address(), share));
    }
}

template <typename Step> Tally Storm::on_each_client(milliseconds limit, Step step) {
    std::vector<std::future<Tally>> threads;
    for (size_t index = 0; index < fabric_.clients().size(); index++) {
        threads.push_back(std::async(std::launch::async, [&, index] {
            const InNetns there(fabric_.clients()[index]->netns());
            return step(index, Alarm(limit));
        }));
    }
    Tally sum;
    for (auto& thread : threads) {
        add(sum, thread.get());
    }
    return sum;
}

// How many connections the servers have, once `wanted` requests have had an outcome.
uint32_t Storm::established(uint32_t wanted, const Alarm& alarm) {
    for (;;) {
        uint32_t up = 0;
        uint32_t outcomes = 0;
        for (const auto& acceptor : acceptors_) {
            const Seen seen = acceptor->seen();
            up += seen.established - seen.closed;
            outcomes += seen.established + seen.failed;
        }
        if (outcomes >= wanted || alarm.rang()) {
            return up;
        }
        std::this_thread::sleep_for(milliseconds(2));
    }
}

template <typename Run> Samples Storm::timed(const char* name, Run run) {
    Bystander bystander(fabric_.bystander(), *fabric_.servers().front());
    Phase phase(rig_, name, fabric_.devices());
    bystander.start(2 * rig_.options().limit);
    Tally tally = run(phase.alarm().left());
    const uint32_t at_servers = established(tally.done, phase.alarm());
    const bool complete = !phase.alarm().rang() && tally.done + tally.failed >= count_;
    agree(tally, at_servers, complete);
    phase.stop();
    const Sample beside = bystander.finish();
    return {phase.finish(tally, complete, Aftermath::prompt), beside};
}

Samples Storm::connect() {
    return timed("connect", [&](milliseconds limit) {
        return on_each_client(limit, [&](size_t index, const Alarm& alarm) {
            return clients_[index].connect(all_at_once, alarm);
        });
    });
}

Samples Storm::reconnect() {
    resolve(successors_);
    return timed("reconnect", [&](milliseconds limit) {
        const std::shared_future<void> back = std::async(std::launch::async, [&] { listen(); });
        Tally tally = on_each_client(limit, [&, back](size_t index, const Alarm& alarm) {
            const uint32_t failed = clients_[index].await_end(alarm).failed;
            back.wait();
            Tally again = successors_[index].connect(all_at_once, alarm);
            again.failed += failed;
            return again;
        });
        back.get();
        return tally;
    });
}

void Storm::end() {
    clients_.clear();
    successors_.clear();
    acceptors_.clear();
    await_quiet(rig_.options().quiet);
}

} // namespace

Samples run_storm(Rig& rig, uint32_t count) {
    Storm storm(rig, count);
    Samples samples = storm.connect();
    storm.end();
    return samples;
}

Samples run_restart(Rig& rig, uint32_t count) {
    Storm storm(rig, count);
    Samples samples = storm.connect();
    if (samples[0].finished) {
        samples = storm.reconnect();
    }
    storm.end();
    return samples;
}

} // namespace hawser::bench
