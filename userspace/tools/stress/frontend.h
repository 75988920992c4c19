// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The part of a worker that depends on the API: its listeners, and the files that give it events.
#pragma once

#include <functional>
#include <memory>

#include "tools/stress/connection.h"

namespace hawser::stress {

enum class Place : uint8_t { spare, target };

// What a frontend asks of the worker, which owns the connections.
class Keeper {
public:
    virtual const Planner& planner() const = 0;
    virtual Score& score() const = 0;
    virtual bool target_removing() const = 0;

    // For a new connection. Throws Violation if the plan's device has been released.
    virtual Connection::Context make_context(const Plan& plan) = 0;

    // Takes over the server of a request, and starts it.
    virtual void serve(std::unique_ptr<Connection> connection) = 0;

    // Runs `input`, which gives a connection one of its inputs. It may then destroy the connection.
    virtual void drive(Connection& connection, const std::function<void()>& input) = 0;

protected:
    ~Keeper() = default;
};

// It outlives the connections that it makes. Its methods throw Violation for what they find wrong.
class Frontend {
public:
    static constexpr size_t most_files = 2;

    virtual ~Frontend() = default;

    // Listens on a device, and returns the domain for its QPs.
    virtual ibv_pd* open(Place place) = 0;

    // The descriptors to poll for events, or -1.
    virtual std::array<int, most_files> files() const = 0;

    // Handles an event of files()[index]. False if there was none.
    virtual bool read_event(size_t index) = 0;

    // Null if the device's removal is in the way.
    virtual std::unique_ptr<Connection> make_client(const Plan& plan) = 0;

    // Whether the listeners have heard of the target's removal.
    virtual bool target_removed() const = 0;

    // Checks that they have, and closes the target's files. Its connections are gone by now.
    virtual void close_target() = 0;
};

std::unique_ptr<Frontend> make_rdma_frontend(Keeper& keeper);
std::unique_ptr<Frontend> make_ib_frontend(Keeper& keeper);

} // namespace hawser::stress
