// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The peer's connection manager and its application. It reacts to what arrives, and where the
// script does not choose for it, it behaves as Linux does.
#pragma once

#include <deque>
#include <functional>

#include "dialogues/scene.h"
#include "lib/peer/exchange.h"

namespace hawser::dialogues {

class Remote {
public:
    using Sender = std::function<void(const Message&, size_t round)>;

    // The kernel's id in the connection of Script::stale_qp.
    static constexpr uint32_t id_before_reboot = 0xdead;

    // An answer that needs no connection.
    static Message reply_to(const Message& message, Kind kind);

    Remote(Scene& scene, Sender send);

    void listen() { listening_ = true; }
    void connect(size_t round);
    void receive(const Message& message, size_t round);
    // Sends the fault's MRA or REJ, for the round's latest connection.
    void interject(const Fault& fault, size_t round);
    // Drops every connection without a word.
    void forget();
    void record_end();

private:
    enum class State { req_sent, asked, rep_sent, replied, connected, dreq_sent, closing, over };

    struct Connection {
        peer::Exchange exchange;
        size_t round;
        // Its place in Outcome::peer_ids. The connection of Script::stale_qp has none.
        std::optional<size_t> place;
        State state = State::over;
        // The resends that the REQ agreed on.
        milliseconds interval{};
        uint64_t retries = 0;
        // The unanswered message.
        Message kept{Kind::req};
        uint64_t left = 0;
        bool acknowledged = false;
        // Counts its waits, so that the timer of an earlier one does nothing.
        uint32_t wait = 0;
    };

    const Conduct& conduct(const Connection& connection) const;
    Connection& create(size_t round);
    template <typename Test> Connection* find(Test test);
    // Runs the action unless the connection has left its state by then.
    void later(Connection& connection, Time delay, std::function<void()> action);
    void note(const Connection& connection, const std::string& what);
    void end(Connection& connection, const std::string& why);

    void await(Connection& connection, State state, const Message& message);
    void resend_after(Connection& connection, Time delay);
    void ask_application(Connection& connection, State state);
    void ask_for_time(const Connection& connection);
    void answer(Connection& connection);
    void become_connected(Connection& connection);
    void disconnect(Connection& connection);
    void close(Connection& connection);

    void on_req(const Message& req, size_t round);
    void on_rep(Connection& connection, const Message& rep);
    void on_mra(Connection& connection, const Message& mra);
    void on_dreq(Connection* connection, const Message& dreq, size_t round);
    bool refuse_if_stale(const Message& message, uint64_t qpn, size_t round);

    Scene& scene_;
    Sender send_;
    bool listening_ = false;
    std::deque<Connection> connections_;
};

} // namespace hawser::dialogues
