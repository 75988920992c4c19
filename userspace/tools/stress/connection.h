// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// One end of a connection, acting out its plan and checking what it sees.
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
    };

    Connection(const Context& context, cm::Id id, uint64_t serial, Side side, const Plan& plan);

    uint64_t serial() const { return serial_; }
    Side side() const { return side_; }
    const Plan& plan() const { return plan_; }
    const IdModel& model() const { return model_; }

    // Its inputs. Each throws Violation if it finds something wrong.
    void start();
    void on_event(const cm::Event& event);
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

private:
    Circumstances now() const;
    bool acts_at(State state) const;
    void proceed();
    void take_step();
    void act();
    void end();
    void call(Call call, int error);
    int open_data_path();
    int connect();
    void check_private_data(const cm::Event& event) const;
    void on_data_error(std::string_view what);

    Context context_;
    cm::Id id_;
    std::optional<DataPath> data_; // After the id, so that its QP goes first.
    uint64_t serial_;
    Side side_;
    Plan plan_;
    IdModel model_;
    bool reached_stage_ = false;
    bool timer_wanted_ = false;
    bool disconnect_called_ = false;
    bool data_failed_ = false;
    bool ended_ = false; // It makes no more calls.
    bool expired_ = false;
};

} // namespace hawser::stress
