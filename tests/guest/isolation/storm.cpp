// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "isolation/storm.h"

#include <semaphore.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "isolation/hosts.h"
#include "isolation/yardstick.h"

namespace hawser::isolation {
namespace {

using namespace std::chrono_literals;

constexpr uint16_t storm_port = 7690;
constexpr size_t most_roles = 9;
// Unanswered connects while a storm is being prepared, which should itself be no storm.
constexpr int gentle = 64;
constexpr auto between_rounds = 400ms;

// What the processes tell each other.
struct Board {
    Board() { check(sem_init(&go, 1, 0), "sem_init"); }

    // The steps before the storm, in order.
    std::atomic<bool> listening;
    std::atomic<int> roles_ready;
    // Requests that the near side holds, or connections that the far side has seen established.
    std::atomic<int> prepared;
    std::atomic<bool> near_ready;
    std::atomic<bool> far_ready;
    std::atomic<bool> started;

    // The storm's calls on the near side, and the far side's answers.
    std::atomic<int> issued;
    std::atomic<int> answered;

    sem_t go{};
    std::atomic<bool> called_off;
    std::atomic<int> roles_begun;
    std::atomic<int> roles_done;
    std::atomic<int> ticks;
    std::array<Outcome, most_roles> outcomes;
};

struct Stage {
    int backlog() const { return board.issued - board.answered; }
    int roles() const { return static_cast<int>(plan.roles.size()); }

    const Plan& plan;
    Board& board;
};

void play_role(const Stage& stage, size_t index) {
    const auto& [plan, board] = stage;
    const Role role = plan.roles[index];
    Outcome& outcome = board.outcomes.at(index);
    std::list<Bystander> rounds;
    for (int round = 0; round < plan.rounds; ++round) {
        rounds.emplace_back(role.deed, round * most_roles + index,
                            role.kinship == Kinship::service ? std::optional(storm_port)
                                                             : std::nullopt);
    }
    ++board.roles_ready;
    TEMP_FAILURE_RETRY(sem_wait(&board.go));
    outcome.backlog = stage.backlog();
    ++board.roles_begun;

    for (Bystander& bystander : rounds) {
        if (outcome.rounds > 0) {
            std::this_thread::sleep_for(between_rounds);
        }
        if (board.called_off || (outcome.rounds > 0 && stage.backlog() < plan.size / 2)) {
            break;
        }
        const auto start = Clock::now();
        const int first_tick = board.ticks;
        bystander.act();
        const std::chrono::duration<double, std::milli> took = Clock::now() - start;
        outcome.ms = std::max(outcome.ms, took.count());
        outcome.ticks = std::max(outcome.ticks, board.ticks - first_tick);
        ++outcome.rounds;
    }
}

// A thread for each bystander of the storm's own process, or for each of the others.
class Cast {
public:
    Cast(const Stage& stage, bool in_storm_process) : board_(stage.board) {
        for (size_t index = 0; index < stage.plan.roles.size(); ++index) {
            if ((stage.plan.roles[index].kinship == Kinship::process) == in_storm_process) {
                threads_.emplace_back([&stage, index] { run(stage, index); });
            }
        }
    }
    Cast(const Cast&) = delete;
    Cast& operator=(const Cast&) = delete;

    // After a failure, they may still be waiting for the storm.
    ~Cast() {
        board_.called_off = true;
        for (size_t role = 0; role < most_roles; ++role) {
            sem_post(&board_.go);
        }
    }

private:
    static void run(const Stage& stage, size_t index) {
        try {
            play_role(stage, index);
        } catch (const std::exception& error) {
            Outcome& outcome = stage.board.outcomes.at(index);
            std::string_view(error.what()).copy(outcome.error, sizeof(outcome.error) - 1);
        }
        ++stage.board.roles_done;
    }

    Board& board_;
    std::vector<std::jthread> threads_;
};

// Connects a few at a time. The other side counts them in `prepared`.
void connect_gently(Application& app, const Stage& stage, const std::string& ip) {
    const auto handles = app.route(ucm::Address(ip, storm_port), stage.plan.size);
    for (int begun = 0; stage.board.prepared < stage.plan.size;) {
        if (begun < stage.plan.size && begun - stage.board.prepared < gentle) {
            app.connect(handles[begun++]);
        } else if (stage.plan.storm == Storm::accepts) {
            std::this_thread::sleep_for(2ms);
        } else if (const auto event = app.next()) {
            app.answer(*event);
        }
    }
}

void near_side(const Stage& stage) {
    const auto& [plan, board] = stage;
    Application app(near_ip);
    if (plan.storm == Storm::accepts || plan.storm == Storm::churn) {
        app.listen(storm_port);
        board.listening = true;
    }
    const Cast cast(stage, true);
    await("the bystanders", [&] { return stage.board.roles_ready == stage.roles(); });

    std::vector<uint32_t> routed;
    std::vector<ucm::Event> requests;
    if (plan.storm == Storm::connects) {
        routed = app.route(ucm::Address(far_ip, storm_port), plan.size);
    } else if (plan.storm == Storm::closes) {
        connect_gently(app, stage, far_ip);
    }
    while (plan.storm == Storm::accepts && board.prepared < plan.size) {
        if (const auto request = app.next()) {
            requests.push_back(*request);
            ++board.prepared;
        }
    }
    board.near_ready = true;
    await("the peer", [&] { return stage.board.far_ready.load(); });

    board.started = true;
    if (plan.storm == Storm::closes) {
        board.issued = plan.size;
        _exit(0);
    }
    for (const uint32_t handle : routed) {
        app.connect(handle);
        ++board.issued;
    }
    for (const ucm::Event& request : requests) {
        app.answer(request);
        ++board.issued;
    }
    for (;;) {
        const auto event = app.next();
        if (!event) {
            continue;
        }
        app.answer(*event);
        if (plan.storm == Storm::churn && event->type() == EventType::connect_request) {
            ++board.issued;
        } else if (event->type() == EventType::disconnected) {
            app.close(event->id);
        }
    }
}

// The event by which the far side hears of one of the storm's calls.
EventType news_of(Storm storm) {
    return storm == Storm::connects ? EventType::connect_request
           : storm == Storm::closes ? EventType::disconnected
                                    : EventType::connect_response;
}

void prepare_far_side(Application& app, const Stage& stage) {
    const auto& [plan, board] = stage;
    if (plan.storm == Storm::connects || plan.storm == Storm::closes) {
        app.listen(storm_port);
        board.listening = true;
    }
    await("the listener", [&] { return stage.board.listening.load(); });
    if (plan.storm == Storm::accepts) {
        connect_gently(app, stage, near_ip);
    }
    while (!board.near_ready) {
        if (const auto event = app.next()) {
            app.answer(*event);
            board.prepared +=
                event->type() == EventType::established && Application::belongs_to_storm(*event);
        }
    }
}

// Each connection is ended as soon as it stands, and replaced as soon as it has ended.
void churn(Application& app, const ucm::Event& event) {
    if (event.type() == EventType::connect_response) {
        app.disconnect(event.id);
    } else if (event.type() == EventType::disconnected) {
        app.close(event.id);
        app.start(ucm::Address(near_ip, storm_port));
    }
}

void far_side(const Stage& stage) {
    const auto& [plan, board] = stage;
    Application app(far_ip);
    prepare_far_side(app, stage);
    app.lateness = plan.peer == Peer::slow ? 150ms : 0ms;
    board.far_ready = true;
    while (plan.peer == Peer::stopped) {
        pause();
    }

    for (int begun = 0; plan.storm == Storm::churn && begun < plan.size; ++begun) {
        app.start(ucm::Address(near_ip, storm_port));
    }
    for (;;) {
        const auto event = app.next();
        if (!event) {
            continue;
        }
        if (event->type() == news_of(plan.storm) && Application::belongs_to_storm(*event)) {
            // Half of the storm has to be left for the bystanders, however late they begin.
            if (plan.storm != Storm::churn && board.answered == plan.size / 2) {
                await("the bystanders", [&] { return stage.board.roles_begun == stage.roles(); });
            }
            ++board.answered;
        }
        app.answer(*event);
        if (plan.storm == Storm::churn) {
            churn(app, *event);
        }
    }
}

std::optional<peer::Kind> silenced_by(const Plan& plan) {
    if (plan.peer != Peer::silent) {
        return std::nullopt;
    }
    return plan.storm == Storm::connects ? peer::Kind::req
           : plan.storm == Storm::closes ? peer::Kind::dreq
                                         : peer::Kind::rep;
}

} // namespace

Report weather(const Plan& plan) {
    const Hosts hosts(silenced_by(plan));
    const Shared<Board> board;
    const Stage stage{plan, *board};
    Helper far("far", [&] { far_side(stage); });
    Helper near("near", [&] { near_side(stage); });
    const auto await_both = [&](const std::string& what, const std::function<bool()>& condition) {
        await(what, [&] {
            if (!far.running() || (!near.running() && !board->started)) {
                throw std::runtime_error("a process ended before " + what);
            }
            return condition();
        });
    };

    await_both("the listener", [&] { return board->listening.load(); });
    const Cast cast(stage, false);
    await_both("the storm", [&] { return board->started.load(); });
    std::optional<Yardstick> yardstick;
    if (plan.count_ticks) {
        yardstick.emplace(board->ticks);
    }
    await_both("its height", [&] {
        if (plan.storm == Storm::closes) {
            return !near.running() || hosts.sent(peer::Kind::dreq) >= plan.size / 4U;
        }
        return plan.storm == Storm::churn ? board->answered >= plan.size
                                          : board->issued == plan.size;
    });

    for (int role = 0; role < stage.roles(); ++role) {
        sem_post(&board->go);
    }
    await_both("the bystanders' end", [&] { return board->roles_done == stage.roles(); });
    return {{board->outcomes.begin(), board->outcomes.begin() + stage.roles()}, board->answered};
}

} // namespace hawser::isolation
