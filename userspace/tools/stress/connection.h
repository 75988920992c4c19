// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One end of a connection, acting out its plan and checking its data. A subclass makes the calls
// of one API, and checks its events.
#pragma once

#include <chrono>

#include "tools/stress/data_path.h"
#include "tools/stress/scoreboard.h"

namespace hawser::stress {

class Connection {
public:
    // What a connection borrows from its worker.
    struct Context {
        DeviceResources& resources;
        Score& score;
        const std::atomic<bool>& target_removing;
        uint64_t serial; // Never used twice.
    };

    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    virtual ~Connection() = default;

    uint64_t serial() const { return context_.serial; }
    Side side() const { return side_; }
    const Plan& plan() const { return plan_; }
    virtual const Model& model() const = 0;

    // Its inputs. Each throws Violation if it finds something wrong.
    virtual void start() { proceed(); }
    void on_completion(const ibv_wc& completion);
    void on_timer();

    // Starts an exchange if this is an established client with none under way.
    void exchange();

    // How long from now on_timer() is due. It says so once.
    std::optional<std::chrono::milliseconds> take_timer();

    // Whether a client has got as far as its plan takes it before the removal.
    bool settled() const;

    // Whether the worker should destroy it now.
    bool expired() const { return expired_; }

    Load load() const;

protected:
    Connection(const Context& context, Side side, const Plan& plan)
        : context_(context), side_(side), plan_(plan) {}

    const Context& context() const { return context_; }
    std::string label() const;
    State initial_state() const { return side_ == Side::client ? State::idle : State::requested; }
    Circumstances now() const;
    bool acts_at(State state) const;
    bool disconnect_called() const { return disconnect_called_; }

    // Makes calls until it has to wait for an event, for its timer or for the removal.
    void proceed();

    // The step of an established connection.
    void use_connection();

    void use_qp(cm::QueuePair qp);
    void note_disconnect();
    void note_removal(State before);
    void end();

    std::optional<DataPath> data_;

private:
    // Makes the call, if any, that follows in the present state when nothing is planned there.
    virtual void take_step() = 0;
    virtual void reject() = 0;
    virtual void disconnect() = 0;

    void act();
    bool carries_data() const;
    void post(void (DataPath::*operation)());
    void nudge();
    void on_data_error(std::string_view what);

    Context context_;
    Side side_;
    Plan plan_;
    bool reached_stage_ = false;
    std::optional<std::chrono::milliseconds> timer_wanted_;
    bool disconnect_called_ = false;
    bool data_failed_ = false;
    bool ended_ = false; // It makes no more calls.
    bool expired_ = false;
};

} // namespace hawser::stress
