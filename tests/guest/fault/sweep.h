// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Running a scenario again and again, with the first fault point failing, then the second, and so
// on. kmod/include/hawser/fault.h has the kernel's side.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <type_traits>

#include "lib/command_file.h"
#include "lib/kernel_log.h"
#include "lib/objects.h"
#include "support/deviations.h"

#define FAULT_TEST_F(fixture, name) HAWSER_ONLY_TEST_F(fixture, name, "additions")

namespace hawser::fault {

// What a scenario does once the fault has cost it a message.
enum class OnLoss { await_resend, start_over };

// One run of a scenario, with one fault at most. Whatever goes wrong without it throws.
class Trial {
public:
    Trial(unsigned nth, OnLoss on_loss) : nth_(nth), on_loss_(on_loss) {}
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    // The fault point that is to fail, counting from start(); 0 for none.
    unsigned nth() const { return nth_; }

    // A scenario calls both, around the part that it is about.
    void start();
    void stop();

    // The kernel function in which the fault has struck; empty until then.
    const std::string& site();

    // Puts a failure down to the fault. Throws unless that has struck, and has not had the blame.
    void blame(const std::string& failure);
    // The same, for a failure that cannot be made good: the scenario is run again with no fault.
    [[noreturn]] void start_over(const std::string& failure);

    // Whether the fault has had the blame, or ib_cm has counted a drop.
    bool noticed() const { return blamed_ || lost_a_message(); }

    // Makes a call that returns an errno or a Reply, or throws std::system_error. If the fault
    // fails it, `check_undone` runs and the call is repeated.
    template <typename Call>
    auto insist(
        const Call& call, const std::function<void()>& check_undone = [] {}) {
        try {
            return value_of(call());
        } catch (const std::system_error& error) {
            blame_errno(error);
        }
        check_undone();
        return value_of(call());
    }

    void await(const std::string& what, const std::function<bool()>& condition);

    // Events of either ABI.
    template <typename Channel> auto next_event(const Channel& channel) {
        await("an event", [&] { return channel.readable(std::chrono::milliseconds(2)); });
        return insist([&] { return channel.get_event(); });
    }

    template <typename Channel, typename Type> auto expect(const Channel& channel, Type type) {
        return require(next_event(channel), type);
    }

    template <typename Event, typename Type> static Event require(Event event, Type type) {
        if (event.type() != type) {
            throw std::runtime_error("expected " + std::string(name(type)) + " and got " +
                                     std::string(name(event.type())));
        }
        return event;
    }

private:
    static void value_of(int error) { ucm::check(error); }
    template <typename T> static T value_of(ucm::Reply<T> reply) { return reply.value(); }
    template <typename T> static T value_of(T made) { return made; }

    void blame_errno(const std::system_error& error);
    bool lost_a_message() const;

    unsigned nth_;
    OnLoss on_loss_;
    KernelLog log_;
    std::string site_;
    int64_t drops_ = 0;
    bool blamed_ = false;
};

// A scenario that has been swept.
struct Swept {
    // Sweeps it again over one function's points, and returns their number. A worker and the test
    // pass their points in either order, so the whole sweep can miss one. This cannot.
    int64_t faults_in(const std::string& function) const;

    std::function<void(Trial&)> scenario;
    OnLoss on_loss;
};

// Runs the scenario until it meets no fault. Fails the test unless there was one, and each was
// noticed, left nothing behind, and could be got over.
Swept sweep(const std::function<void(Trial&)>& scenario, OnLoss on_loss = OnLoss::await_resend);

// Throws unless the object counts return to these, and every id that has ended is freed.
void await_counts(const Counts& wanted);

// The object counts, once no message is on its way out.
Counts quiet_counts();

} // namespace hawser::fault
