// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/bench/rig.h"

#include <fmt/core.h>
#include <net/if.h>
#include <unistd.h>

#include "lib/error.h"
#include "lib/interfaces.h"
#include "lib/wait.h"
#include "tools/bench/mesh.h"

namespace hawser::bench {
namespace {

constexpr const char* own_name = "hawser2";
constexpr const char* own_host = "198.51.100.209";

// For orders that no limit applies to, such as closing all of an unfinished burst.
constexpr std::chrono::minutes server_patience(10);

} // namespace

void check_free(const std::string& name, const Address& address) {
    if (if_nametoindex(name.c_str()) != 0 || device_index(name)) {
        throw EnvironmentError(fmt::format(
            "an interface or RDMA device named {} exists; is another run in progress?", name));
    }
    if (const auto owner = interface_with(address)) {
        throw EnvironmentError(
            fmt::format("the run needs the address {}, which {} has", address.host(), *owner));
    }
}

Rig::Rig(const Options& options, group::Group& group)
    : options_(options), group_(group),
      server_address_(options.server.value_or(Address(own_host, first_port))),
      destinations_{server_address_.with_port(first_port)}, stacks_(options.roots) {
    if (two_hosts()) {
        Control control = Control::dial(server_address_, scaled(group::dial_patience));
        device_name_ = device_with(control.local_address());
        server_.emplace(std::move(control), server_patience);
        return;
    }
    if (options.mesh) {
        destinations_ = join_mesh(group, options, server_patience);
        server_address_ = destinations_.back();
        destinations_.pop_back();
    } else if (geteuid() != 0) {
        throw EnvironmentError("on one host, bench adds a device, so it must run as root");
    } else {
        check_free(own_name, server_address_);
        own_device_.emplace(own_name, own_name, std::vector{std::string(own_host) + "/29"});
    }
    device_name_ = device_with(server_address_);

    auto [ours, theirs] = Control::pair();
    own_server_ = std::jthread(
        [this](Control control) {
            try {
                serve(control, server_address_, stacks_);
            } catch (...) {
                // The client has been told, or has been interrupted as well.
            }
        },
        std::move(theirs));
    server_.emplace(std::move(ours), server_patience);
}

void Rig::load(const Setup& setup) {
    if (two_hosts()) {
        server_->load(setup.server);
    }
    stacks_.load(setup.client);
}

void Rig::provide_fabric(std::optional<Fabric::Shape> shape) {
    if (!shape) {
        fabric_.reset();
    } else if (!fabric_ || fabric_->shape() != *shape) {
        fabric_.emplace(*shape);
    }
}

void Rig::renew() {
    if (!own_device_) {
        return;
    }
    if (own_device_->present()) {
        own_device_->remove();
    }
    own_device_->add();
    device_with(server_address_);
}

Phase::Phase(Rig& rig, std::string name, const std::vector<std::string>& devices)
    : rig_(rig), name_(std::move(name)) {
    await_quiet(std::min(rig.options().quiet, quiet_slice));
    if (rig.two_hosts()) {
        rig.server().begin_gauge();
    }
    gauge_.emplace(devices);
    rig.group().barrier();
    alarm_.emplace(rig.options().limit);
    start_ = Clock::now();
}

void Phase::stop() {
    if (alarm_) {
        elapsed_ = seconds_since(start_);
        in_time_ = !alarm_->rang();
        alarm_.reset();
    }
}

Sample Phase::finish(const Tally& tally, bool complete, Aftermath aftermath) {
    stop();
    Sample sample;
    sample.elapsed = elapsed_;
    sample.finished = complete && in_time_;
    check_interrupt();

    auto quiet = rig_.options().quiet;
    if (!sample.finished) {
        quiet = {}; // The work is still going on, and the time so far is the bound.
    } else if (aftermath == Aftermath::prompt) {
        quiet = std::min(quiet, 2 * quiet_slice);
    }
    if (rig_.two_hosts()) {
        rig_.server().ask_usage(quiet);
    }
    Usage& usage = sample.usage = gauge_->read(quiet);
    if (rig_.two_hosts()) {
        const Usage theirs = rig_.server().usage();
        usage.cpu += theirs.cpu;
        usage.deferred = std::max(usage.deferred, theirs.deferred);
        usage.quiet &= theirs.quiet;
        usage.memory += theirs.memory;
        usage.messages += theirs.messages;
        usage.resent += theirs.resent;
    }

    sample.phase = name_;
    sample.done = tally.done;
    sample.failed = tally.failed;
    sample.p50 = percentile(tally.latencies, 50);
    sample.p99 = percentile(tally.latencies, 99);
    return sample;
}

} // namespace hawser::bench
