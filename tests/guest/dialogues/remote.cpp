// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/remote.h"

#include <fmt/core.h>

#include "lib/ucm.h"

namespace hawser::dialogues {
namespace {

using namespace peer;

// The code of one beat, which is the path's round trip as a REQ gives it.
constexpr uint8_t round_trip = 17;
// Keeps the peer's timers off the kernel's beats.
constexpr milliseconds off_beat{150};

Message refusal_of(const Message& message, rej::Reason reason) {
    return Remote::reply_to(message, Kind::rej)
        .with(rej::subject, message.kind() == Kind::req ? about_req : about_rep)
        .with(rej::reason, reason);
}

} // namespace

Message Remote::reply_to(const Message& message, Kind kind) {
    return Message(kind)
        .with(header::transaction, message[header::transaction])
        .with(local_id, message.kind() == Kind::req ? 0 : message[remote_id])
        .with(remote_id, message[local_id]);
}

Remote::Remote(Scene& scene, Sender send) : scene_(scene), send_(std::move(send)) {
    if (scene_.script.stale_qp) {
        Connection& old = connections_.emplace_back(
            Connection{Exchange(scene_.peer), 0, std::nullopt, State::connected, 8 * beat, 15});
        old.exchange.kernel_id = id_before_reboot;
        old.exchange.kernel_qpn = qp_number(scene_.script.rounds.front().kernel, 0, 0);
    }
}

const Conduct& Remote::conduct(const Connection& connection) const {
    return scene_.script.rounds.at(connection.round).peer;
}

Remote::Connection& Remote::create(size_t round) {
    Outcome& outcome = scene_.recorder.outcome(round);
    const size_t place = outcome.peer_ids.size();
    outcome.peer_ids.emplace_back();
    outcome.peer_lives.emplace_back(scene_.recorder.age(round), Time::max());
    Connection& connection =
        connections_.emplace_back(Connection{Exchange(scene_.peer), round, place});
    connection.exchange.qpn = qp_number(conduct(connection), round, place);
    return connection;
}

template <typename Test> Remote::Connection* Remote::find(Test test) {
    for (auto it = connections_.rbegin(); it != connections_.rend(); ++it) {
        if (it->state != State::over && test(*it)) {
            return &*it;
        }
    }
    return nullptr;
}

void Remote::later(Connection& connection, Time delay, std::function<void()> action) {
    scene_.timers.after(delay, [&connection, state = connection.state, action = std::move(action)] {
        if (connection.state == state) {
            action();
        }
    });
}

void Remote::note(const Connection& connection, const std::string& what) {
    if (connection.place) {
        scene_.recorder.outcome(connection.round).peer_ids.at(*connection.place) += " " + what;
    }
    scene_.recorder.note(connection.round,
                         (connection.place ? "peer: " : "peer's old id: ") + what);
}

void Remote::end(Connection& connection, const std::string& why) {
    connection.state = State::over;
    note(connection, why);
    if (connection.place) {
        scene_.recorder.outcome(connection.round).peer_lives.at(*connection.place).second =
            scene_.recorder.age(connection.round);
        scene_.ended(Side::peer, connection.round);
    } else {
        scene_.recorder.transcript.old_id_ended = scene_.recorder.age(0);
    }
}

void Remote::await(Connection& connection, State state, const Message& message) {
    connection.state = state;
    connection.kept = message;
    connection.left = connection.retries;
    connection.acknowledged = false;
    send_(message, connection.round);
    resend_after(connection, connection.interval + off_beat);

    const auto& patience = conduct(connection).patience;
    if (patience && state != State::dreq_sent) {
        later(connection, *patience, [this, &connection, state] {
            send_(connection.exchange.rej(about_other,
                                          state == State::req_sent ? rej::timeout : rej::consumer),
                  connection.round);
            end(connection, "gave-up");
        });
    }
}

void Remote::resend_after(Connection& connection, Time delay) {
    later(connection, delay, [this, &connection, wait = ++connection.wait] {
        if (connection.wait != wait) {
            return;
        }
        if (connection.left == 0) {
            end(connection, "timed-out");
            return;
        }
        --connection.left;
        send_(connection.kept, connection.round);
        resend_after(connection, connection.interval);
    });
}

void Remote::connect(size_t round) {
    const Script& script = scene_.script;
    Connection& connection = create(round);
    connection.interval = time_of(script.response_timeout) + beat;
    connection.retries = script.retries;
    const std::string header =
        ip_header(scene_.peer.endpoint().ip, Exchange::source_port, scene_.host.ip);
    await(connection, State::req_sent,
          connection.exchange.req(service_id(ucm::RDMA_PS_TCP, scene_.port))
              .with(req::remote_response_timeout, script.response_timeout)
              .with(req::local_response_timeout, script.response_timeout)
              .with(req::max_retries, script.retries)
              .with(req::ack_timeout, round_trip)
              .with(req::remote_gid, gid_of(scene_.host.ip))
              .with(req::data, header + round_mark(round)));
}

void Remote::ask_application(Connection& connection, State state) {
    connection.state = state;
    if (scene_.script.mra == Script::Mra::at_once) {
        ask_for_time(connection);
    }
    later(connection, conduct(connection).answer_delay,
          [this, &connection] { answer(connection); });
}

void Remote::ask_for_time(const Connection& connection) {
    if (scene_.script.mra != Script::Mra::never) {
        send_(connection.exchange.mra(connection.state == State::asked ? about_req : about_rep,
                                      scene_.script.service_timeout),
              connection.round);
    }
}

void Remote::answer(Connection& connection) {
    const Exchange& exchange = connection.exchange;
    const bool passive = connection.state == State::asked;
    if (conduct(connection).answer != Conduct::Answer::accept) {
        send_(exchange.rej(passive ? about_req : about_rep, conduct(connection).reason),
              connection.round);
        end(connection, "refused");
    } else if (passive) {
        await(connection, State::rep_sent, exchange.rep());
    } else {
        send_(exchange.rtu(), connection.round);
        become_connected(connection);
    }
}

void Remote::become_connected(Connection& connection) {
    connection.state = State::connected;
    note(connection, "connected");
    scene_.recorder.reach(connection.round, &Outcome::peer_connected);
    if (conduct(connection).close != Conduct::Close::never) {
        later(connection, conduct(connection).hold, [this, &connection] { close(connection); });
    }
}

void Remote::disconnect(Connection& connection) {
    connection.exchange.transaction += uint64_t{1} << 48;
    await(connection, State::dreq_sent, connection.exchange.dreq());
}

void Remote::close(Connection& connection) {
    disconnect(connection);
    if (const auto how = conduct(connection).close; how != Conduct::Close::disconnect) {
        later(connection, how == Conduct::Close::destroy ? milliseconds(0) : destroy_delay,
              [this, &connection] { end(connection, "destroyed"); });
    }
}

bool Remote::refuse_if_stale(const Message& message, uint64_t qpn, size_t round) {
    Connection* old = find([&](const Connection& c) { return c.exchange.kernel_qpn == qpn; });
    if (old != nullptr) {
        send_(refusal_of(message, rej::stale_connection), round);
        if (old->state == State::connected) {
            disconnect(*old);
        }
    }
    return old != nullptr;
}

void Remote::on_req(const Message& req, size_t round) {
    const uint64_t sender = req[local_id];
    if (const auto* known =
            find([&](const Connection& c) { return c.exchange.kernel_id == sender; })) {
        if (known->state == State::asked) {
            ask_for_time(*known);
        }
        return;
    }
    if (refuse_if_stale(req, req[req::qpn], round)) {
        return;
    }
    if (!listening_) {
        send_(refusal_of(req, rej::invalid_service), round);
        return;
    }
    Connection& connection = create(round);
    connection.exchange.learn(req);
    connection.interval = time_of(req[req::local_response_timeout]);
    connection.retries = req[req::max_retries];
    ask_application(connection, State::asked);
}

void Remote::on_rep(Connection& connection, const Message& rep) {
    if (connection.state == State::replied) {
        ask_for_time(connection);
    } else if (connection.state == State::connected) {
        send_(connection.exchange.rtu(), connection.round);
    } else if (connection.state == State::req_sent &&
               !refuse_if_stale(rep, rep[rep::qpn], connection.round)) {
        connection.exchange.learn(rep);
        ask_application(connection, State::replied);
    }
}

void Remote::on_mra(Connection& connection, const Message& mra) {
    const State expected = mra[mra::subject] == about_req ? State::req_sent : State::rep_sent;
    if (connection.state == expected && !connection.acknowledged) {
        connection.acknowledged = true;
        resend_after(connection, time_of(mra[mra::service_timeout]) + beat);
    }
}

void Remote::on_dreq(Connection* connection, const Message& dreq, size_t round) {
    if (connection == nullptr) {
        send_(reply_to(dreq, Kind::drep), round);
    } else if (connection->state == State::rep_sent || connection->state == State::connected ||
               connection->state == State::dreq_sent) {
        connection->state = State::closing;
        later(*connection, conduct(*connection).drep_delay, [this, connection, dreq] {
            send_(reply_to(dreq, Kind::drep), connection->round);
            end(*connection, "closed");
        });
    }
}

void Remote::receive(const Message& message, size_t round) {
    const Kind kind = message.kind();
    if (kind == Kind::req) {
        on_req(message, round);
        return;
    }
    const uint64_t sender = message[local_id];
    const uint64_t receiver = message[remote_id];
    // One who gives up on a REQ may not know the receiver's id.
    const bool by_sender = kind == Kind::rej && message[rej::reason] == rej::timeout;
    Connection* connection = find([&](const Connection& c) {
        const bool from_its_peer = c.exchange.kernel_id == sender;
        return by_sender
                   ? from_its_peer
                   : c.exchange.id == receiver && (from_its_peer || c.state == State::req_sent);
    });
    if (kind == Kind::dreq) {
        on_dreq(connection, message, round);
    } else if (connection == nullptr) {
        return;
    } else if (kind == Kind::rep) {
        on_rep(*connection, message);
    } else if (kind == Kind::mra) {
        on_mra(*connection, message);
    } else if (kind == Kind::rtu && connection->state == State::rep_sent) {
        become_connected(*connection);
    } else if (kind == Kind::rej && connection->state != State::closing) {
        end(*connection, fmt::format("rejected({})", message[rej::reason]));
    } else if (kind == Kind::drep && connection->state >= State::dreq_sent) {
        end(*connection, "closed");
    }
}

void Remote::interject(const Fault& fault, size_t round) {
    Connection* connection = find([&](const Connection& c) { return c.place && c.round == round; });
    if (connection == nullptr) {
        return;
    }
    if (fault.type == Fault::Type::mra) {
        send_(connection->exchange.mra(fault.subject, static_cast<uint8_t>(fault.value)), round);
    } else {
        send_(connection->exchange.rej(fault.subject, fault.value), round);
        end(*connection, "aborted");
    }
}

void Remote::forget() {
    while (Connection* connection = find([](const Connection&) { return true; })) {
        end(*connection, "forgotten");
    }
}

void Remote::record_end() {
    for (const Connection& connection : connections_) {
        if (connection.place && connection.state == State::connected) {
            scene_.recorder.outcome(connection.round).peer_stays = true;
        }
    }
}

} // namespace hawser::dialogues
