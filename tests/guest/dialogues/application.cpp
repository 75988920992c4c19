// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "dialogues/application.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace hawser::dialogues {
namespace {

ucm::Address address_of(const peer::Endpoint& endpoint, uint16_t port) {
    return ucm::Address(fmt::format("{}", fmt::join(endpoint.ip, ".")), port);
}

} // namespace

const Conduct& Application::conduct(const Connection& connection) const {
    return scene_.script.rounds.at(connection.round).kernel;
}

ucm::rdma_ucm_conn_param Application::parameters(const Connection& connection) const {
    return ucm::conn_param(qp_number(conduct(connection), connection.round, connection.place),
                           round_mark(connection.round));
}

Application::Connection& Application::add(ucm::Id id, size_t round) {
    auto& ids = scene_.recorder.outcome(round).kernel_ids;
    Connection& connection =
        connections_.emplace_back(Connection{std::move(id), round, ids.size()});
    ids.emplace_back();
    board_.watch(connection.id,
                 [this, &connection](const ucm::Event& event) { on_event(connection, event); });
    return connection;
}

void Application::later(Connection& connection, Time delay, std::function<void()> action) {
    scene_.timers.after(delay, [&connection, phase = connection.phase, action = std::move(action)] {
        if (connection.phase == phase) {
            action();
        }
    });
}

void Application::note(const Connection& connection, const std::string& what) {
    scene_.recorder.outcome(connection.round).kernel_ids.at(connection.place) += " " + what;
    scene_.recorder.note(connection.round, "application: " + what);
}

bool Application::call(Connection& connection, const char* what, int error) {
    ++calls_;
    if (error == 0) {
        scene_.recorder.note(connection.round, fmt::format("application: {}", what));
        return true;
    }
    note(connection, fmt::format("{}={}", what, strerrorname_np(error)));
    finish(connection);
    return false;
}

void Application::listen() {
    // A late listener could find its address gone.
    const peer::Endpoint host =
        scene_.script.listen_delay.count() == 0 ? scene_.host : peer::Endpoint();
    listener_ = board_.listen(address_of(host, scene_.port), [this](const ucm::Event& event) {
        if (event.type() != ucm::EventType::connect_request) {
            throw std::runtime_error("a listener got " + ucm::name(event.type()));
        }
        const size_t round = event.param.conn.private_data[0];
        on_event(add(ucm::Id::adopt(board_.channel(), event.id), round), event);
    });
}

void Application::connect(size_t round) {
    Connection& connection = add(ucm::Id(board_.channel()), round);
    call(connection, "resolve",
         connection.id.resolve_addr(address_of(scene_.peer.endpoint(), scene_.port),
                                    address_of(scene_.host, 0)));
}

void Application::on_event(Connection& connection, const ucm::Event& event) {
    using enum ucm::EventType;

    if (event.type() == addr_resolved) {
        call(connection, "route", connection.id.resolve_route());
        return;
    }
    if (event.type() == route_resolved) {
        if (call(connection, "connect", connection.id.connect(parameters(connection)))) {
            await_answer(connection);
        }
        return;
    }
    const std::string type = ucm::name(event.type());
    note(connection, event.code() != 0 ? fmt::format("{}({})", type, event.code()) : type);
    if (event.code() == -ETIMEDOUT) {
        scene_.recorder.reach(connection.round, &Outcome::timed_out);
    }
    switch (event.type()) {
    case connect_request:
    case connect_response:
        decide(connection);
        break;
    case established:
        become_connected(connection);
        break;
    case disconnected:
        connection.phase = Phase::over;
        later(connection, conduct(connection).drep_delay, [this, &connection] {
            if (call(connection, "disconnect", connection.id.disconnect())) {
                finish(connection);
            }
        });
        break;
    case timewait_exit:
        break;
    default:
        finish(connection);
    }
}

void Application::await_answer(Connection& connection) {
    connection.phase = Phase::waiting;
    if (const auto& patience = conduct(connection).patience) {
        later(connection, *patience, [this, &connection] { destroy(connection); });
    }
}

void Application::decide(Connection& connection) {
    connection.phase = Phase::deciding;
    later(connection, conduct(connection).answer_delay,
          [this, &connection] { answer(connection); });
}

void Application::answer(Connection& connection) {
    const Conduct& plan = conduct(connection);
    const ucm::Id& id = connection.id;
    if (plan.answer == Conduct::Answer::reject) {
        if (call(connection, "reject", id.reject({}, static_cast<uint8_t>(plan.reason)))) {
            finish(connection);
        }
    } else if (plan.answer == Conduct::Answer::crash && connection.place == 0) {
        destroy(connection);
    } else if (scene_.script.active == Side::kernel) {
        if (call(connection, "establish", id.establish())) {
            become_connected(connection);
        }
    } else if (call(connection, "accept", id.accept(parameters(connection)))) {
        await_answer(connection);
    }
}

void Application::become_connected(Connection& connection) {
    connection.phase = Phase::connected;
    scene_.recorder.reach(connection.round, &Outcome::kernel_connected);
    if (conduct(connection).close != Conduct::Close::never) {
        later(connection, conduct(connection).hold, [this, &connection] { close(connection); });
    }
}

void Application::close(Connection& connection) {
    const Conduct::Close how = conduct(connection).close;
    if (how == Conduct::Close::destroy) {
        destroy(connection);
    } else if (call(connection, "disconnect", connection.id.disconnect())) {
        connection.phase = Phase::disconnecting;
        if (how == Conduct::Close::disconnect_and_destroy) {
            later(connection, destroy_delay, [this, &connection] { destroy(connection); });
        }
    }
}

void Application::finish(Connection& connection) {
    if (!conduct(connection).keeps_id) {
        destroy(connection);
        return;
    }
    connection.phase = Phase::over;
    scene_.ended(Side::kernel, connection.round);
}

void Application::destroy(Connection& connection) {
    ucm::check(connection.id.destroy().error, "DESTROY_ID");
    connection.phase = Phase::destroyed;
    connection.destroyed_at = scene_.now();
    ++calls_;
    scene_.recorder.note(connection.round, "application: destroy");
    scene_.ended(Side::kernel, connection.round);
}

bool Application::waiting() const {
    return std::ranges::any_of(connections_, [](const Connection& connection) {
        return connection.phase <= Phase::waiting || connection.phase == Phase::disconnecting;
    });
}

std::optional<Time> Application::since_destroy(size_t round) const {
    std::optional<Time> since;
    for (const Connection& connection : connections_) {
        if (connection.round == round && connection.phase == Phase::destroyed) {
            since = scene_.now() - connection.destroyed_at;
        }
    }
    return since;
}

void Application::record_end() {
    for (const Connection& connection : connections_) {
        if (connection.phase == Phase::connected) {
            scene_.recorder.outcome(connection.round).kernel_stays = true;
        } else if (connection.phase < Phase::over) {
            note(connection, "still-waiting");
        }
    }
}

} // namespace hawser::dialogues
