// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The application on the kernel's side of a dialogue.
#pragma once

#include <deque>
#include <functional>

#include "dialogues/scene.h"
#include "dialogues/switchboard.h"

namespace hawser::dialogues {

class Application {
public:
    Application(Scene& scene, Switchboard& board) : scene_(scene), board_(board) {}

    void listen();
    void connect(size_t round);

    // Whether the kernel owes it an event.
    bool waiting() const;
    size_t calls() const { return calls_; }
    // The time since it destroyed the last id of a round.
    std::optional<Time> since_destroy(size_t round) const;
    void record_end();

private:
    enum class Phase { resolving, waiting, deciding, connected, disconnecting, over, destroyed };

    struct Connection {
        ucm::Id id;
        size_t round;
        // In Outcome::kernel_ids.
        size_t place;
        Phase phase = Phase::resolving;
        Time destroyed_at{};
    };

    const Conduct& conduct(const Connection& connection) const;
    ucm::rdma_ucm_conn_param parameters(const Connection& connection) const;
    Connection& add(ucm::Id id, size_t round);
    // Runs the action unless the connection has left its phase by then.
    void later(Connection& connection, Time delay, std::function<void()> action);
    void note(const Connection& connection, const std::string& what);
    // Records a call, and ends the connection if it failed.
    bool call(Connection& connection, const char* what, int error);

    void on_event(Connection& connection, const ucm::Event& event);
    void await_answer(Connection& connection);
    void decide(Connection& connection);
    void answer(Connection& connection);
    void become_connected(Connection& connection);
    void close(Connection& connection);
    void finish(Connection& connection);
    void destroy(Connection& connection);

    Scene& scene_;
    Switchboard& board_;
    size_t calls_ = 0;
    ucm::Id listener_;
    std::deque<Connection> connections_;
};

} // namespace hawser::dialogues
