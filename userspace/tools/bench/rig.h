// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// What the workloads run on, and the stopwatch for one of their phases.
#pragma once

#include "lib/device.h"
#include "tools/bench/client.h"
#include "tools/bench/fabric.h"
#include "tools/bench/gauge.h"
#include "tools/bench/server.h"
#include "tools/group/group.h"

namespace hawser::bench {

// Throws EnvironmentError if an interface or an RDMA device has the name, or the address is taken.
void check_free(const std::string& name, const Address& address);

// A server to connect to: another host's, or a thread on an rxe device of the rig's own. In a mesh
// the server is a thread too, but serves the other ranks, which send it as many connections as this
// one makes.
class Rig {
public:
    Rig(const Options& options, group::Group& group);
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;

    const Options& options() const { return options_; }
    bool two_hosts() const { return options_.server.has_value(); }
    group::Group& group() { return group_; }
    const std::vector<Address>& destinations() const { return destinations_; }
    Server& server() { return *server_; }
    Address server_address() const { return server_address_.with_port(0); }

    // The client's device.
    const std::string& device_name() const { return device_name_; }

    // On one host only.
    RemovableDevice& device() { return own_device_.value(); }

    // It takes seconds to build, so it stays for as long as the workloads have a use for it.
    void provide_fabric(std::optional<Fabric::Shape> shape);
    const Fabric& fabric() const { return fabric_.value(); }

    Setup setup() const {
        return {loaded_stack(), two_hosts() ? server_->stack() : loaded_stack()};
    }
    void load(const Setup& setup);

    // Replaces the rig's own device, or brings it back, so that the stack forgets earlier rounds.
    void renew();

private:
    // In this order, so that the server goes first and the original stack comes back last.
    const Options& options_;
    group::Group& group_;
    Address server_address_;
    std::vector<Address> destinations_;
    StackSwitch stacks_;
    std::optional<SoftDevice> own_device_;
    std::optional<Fabric> fabric_;
    std::string device_name_;
    std::jthread own_server_;
    std::optional<Server> server_;
};

// What a phase may leave for later. A closed connection's time-wait ends only after a pause.
enum class Aftermath { prompt, time_wait };

class Phase {
public:
    // Starts the clock, once the machine is quiet. The messages of `devices` are counted.
    Phase(Rig& rig, std::string name, const std::vector<std::string>& devices);
    Phase(Rig& rig, std::string name) : Phase(rig, std::move(name), {rig.device_name()}) {}

    const Alarm& alarm() const { return *alarm_; }

    void stop();

    // Stops the clock if it runs, and waits for quiet. `complete` is false if a wait ran out.
    Sample finish(const Tally& tally, bool complete, Aftermath aftermath);

private:
    Rig& rig_;
    std::string name_;
    std::optional<Gauge> gauge_;
    std::optional<Alarm> alarm_;
    Clock::time_point start_;
    double elapsed_ = 0;
    bool in_time_ = false;
};

} // namespace hawser::bench
