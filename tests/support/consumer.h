// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The client of the hawser_consumer module, which drives ib_cm and rdma_cm inside the kernel.
#pragma once

#include <initializer_list>
#include <vector>

#include "lib/fd.h"
#include "lib/ucm.h"
#include "support/consumer_calls.h"

namespace hawser::lifecycle {

// The kernel's numbers, which its user headers do not export.
enum class Ib : uint32_t {
    req_error,
    req_received,
    rep_error,
    rep_received,
    rtu_received,
    user_established,
    dreq_error,
    dreq_received,
    drep_received,
    timewait_exit,
    mra_received,
    rej_received,
    sidr_req_error = 15,
    sidr_req_received,
    sidr_rep_received,
};

enum IbState : uint32_t {
    ib_idle = 0,
    ib_listening = 1,
    ib_req_rcvd = 3,
    ib_mra_req_sent = 4,
    ib_rep_sent = 6,
    ib_rep_rcvd = 7,
    ib_mra_rep_sent = 8,
    ib_established = 10,
    ib_timewait = 13,
};

enum RejectReason { rej_timeout = 4, rej_no_listener = 8, rej_by_consumer = 28 };
enum SidrStatus { sidr_success, sidr_unsupported, sidr_rejected };

using Rdma = ucm::EventType;

// An event type of either layer. An id's layer says which.
struct Type {
    Type(Ib type) : number(static_cast<uint32_t>(type)) {}
    Type(Rdma type) : number(static_cast<uint32_t>(type)) {}

    uint32_t number;
};

struct Event : consumer_event {
    bool is(Type wanted) const { return type == wanted.number; }
    // The private data, up to its first zero.
    std::string text() const;
    std::string describe() const;
};

// Threads may share it. A failure of the device itself, or a wait that runs out, throws.
class Consumer {
public:
    // Loads the module if need be.
    Consumer();

    // All that the call reports, what the CM returned, or an exception unless that is 0.
    consumer_reply ask(Handle id, const Call& call) const;
    int call(Handle id, const Call& call) const { return ask(id, call).result; }
    consumer_reply must(Handle id, const Call& call) const;

    // The same for the calls that create an id.
    int try_create(const Call& call) const { return ask(0, call).result; }
    Handle create(const Call& call) const { return must(0, call).id; }

    // Scripts the handler of an id, and of the ids that its requests create. The oldest rule that
    // fits applies.
    void always(Handle id, Type type, std::initializer_list<Call> steps, int result = 0) const;
    void once(Handle id, Type type, std::initializer_list<Call> steps, int result = 0) const;

    // Every callback that has begun, in order. An id's callbacks include the requests that it got
    // as a listener.
    std::vector<Event> events() const;
    std::vector<Event> events(Handle id) const;
    std::vector<Event> events(Handle id, Type type) const;
    size_t count(Handle id, Type type) const { return events(id, type).size(); }

    // Waits until the id's nth callback of this type has returned, or has reached an op::hold.
    Event await(Handle id, Type type, size_t nth = 0) const;
    Event await_held(Handle id, Type type, size_t nth = 0) const;
    // Waits until the id has begun a callback of either type.
    Event await_either(Handle id, Type one, Type other) const;

    // Ends a hold, and waits until the callback has returned.
    Event release(const Event& held) const;

    // Ends every hold and every id, for good. The log stays.
    void finish() const;

    int fd() const { return fd_.get(); }

private:
    void add_rule(Handle id, Type type, std::initializer_list<Call> steps, int result,
                  uint32_t times) const;
    std::optional<Event> read(uint32_t index) const;
    template <typename Wanted> Event search(Handle id, Type type, size_t nth, Wanted wanted) const;
    Event follow(Event event, bool until_held) const;
    [[noreturn]] void give_up(Handle id, Type type) const;

    Fd fd_;
};

} // namespace hawser::lifecycle
