// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "walk/walk.h"

#include <fcntl.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "lib/error.h"

namespace hawser::walk {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_ids = 48;

enum class Step { read, blocking_read, create, close, meddle, migrate, destroy, contest };

Step choose_step(Random& random) {
    static constexpr auto weights = std::to_array<std::pair<Step, uint64_t>>({
        {Step::read, 600},
        {Step::blocking_read, 6},
        {Step::create, 120},
        {Step::close, 3},
        {Step::meddle, 190},
        {Step::migrate, 40},
        {Step::destroy, 30},
    });
    uint64_t roll = random.below(1000);
    for (const auto& [step, weight] : weights) {
        if (roll < weight) {
            return step;
        }
        roll -= weight;
    }
    return Step::contest;
}

std::string failure_text(std::string_view command, int error) {
    return std::string(command) + " failed: " + std::generic_category().message(error);
}

// Without SA_RESTART, so that a blocked command returns EINTR.
void catch_interruptions() {
    struct sigaction action {};
    action.sa_handler = [](int) {};
    check(sigaction(SIGUSR1, &action, nullptr), "sigaction");
}

} // namespace

bool Turn::book(std::string_view command, int error, std::initializer_list<int> also) const {
    if (error == 0) {
        ledger.count(command);
    } else if (error == ENXIO) {
        ledger.count("ENXIO");
    } else if (error != EINVAL && !(error == ENOENT && id().contested) &&
               std::ranges::find(also, error) == also.end()) {
        ledger.fail(failure_text(command, error));
    }
    return error == 0;
}

void guarded(Ledger& ledger, const std::function<void()>& body) {
    try {
        body();
    } catch (const std::exception& error) {
        ledger.fail(error.what());
    }
}

void Walk::reopen(unsigned slot, const std::shared_ptr<OpenFile>& old) {
    auto fresh = frontend_.open(slot);
    if (!fresh) {
        std::this_thread::sleep_for(20ms);
    }
    pool_.replace(slot, old, std::move(fresh));
}

Pool::Held Walk::adopt(uint64_t uid, uint32_t handle, Role role, bool datagram,
                       const std::shared_ptr<OpenFile>& home) {
    ledger_.set_handle(uid, handle);
    return pool_.add(std::shared_ptr<SharedId>(new SharedId{handle, uid, role, datagram}), home);
}

void Walk::create(Random& random) {
    const auto home = pool_.file(random.below(Pool::slots));
    const Role role = random.one_in(4) ? Role::listener : Role::client;
    const bool datagram = random.one_in(6);
    Pool::Held hold;
    if (const Pool::Arrival arrival(pool_); arrival && home) {
        const uint64_t uid = ledger_.open_account(home->serial, ledger_.tick());
        const auto [error, handle] = frontend_.create(*home->file, uid, datagram);
        if (error == 0) {
            hold = adopt(uid, handle, role, datagram, home);
        } else if (error != ENXIO) {
            ledger_.fail(failure_text("create", error));
        }
    }
    if (hold && !random.one_in(10) && !frontend_.start({*hold, random, ledger_})) {
        destroy_alone({*hold, random, ledger_});
    }
}

// The file's flags are shared, so any read may block. A signal then ends it.
void Walk::read(Random& random, bool blocking) {
    const unsigned slot = random.below(Pool::slots);
    const auto home = pool_.file(slot);
    if (!home) {
        return reopen(slot, home);
    }

    ucm::Reply<Event> reply{EAGAIN};
    Pool::Held hold;
    if (const Pool::Arrival arrival(pool_); arrival) {
        const Tick began = ledger_.tick();
        if (blocking) {
            check(fcntl(home->file->fd(), F_SETFL, 0), "fcntl");
        }
        reply = frontend_.read(*home->file);
        if (blocking) {
            set_nonblocking(home->file->fd());
        }
        if (reply.error == 0) {
            ledger_.on_event(reply.body, home->serial, began);
            hold = reply.body.request ? adopt(ledger_.open_account(home->serial, began),
                                              reply.body.handle, Role::passive, false, home)
                                      : pool_.find(reply.body.uid);
        }
    }

    if (reply.error == EAGAIN) {
        std::this_thread::yield();
    } else if (reply.error == EINTR) {
        ledger_.count("EINTR");
    } else if (reply.error == ENXIO) {
        ledger_.count("ENXIO");
        reopen(slot, home);
    } else if (reply.error != 0) {
        ledger_.fail(failure_text("read", reply.error));
    } else if (hold && !random.one_in(12)) {
        const Turn turn{*hold, random, ledger_};
        if (!frontend_.react(turn, reply.body)) {
            destroy_alone(turn);
        }
    }
}

// One at a time for each id, or the pool could not tell where it ended up.
void Walk::migrate(const Turn& turn) {
    const auto to = pool_.file(turn.random.below(Pool::slots));
    if (!to || turn.id().migrating.exchange(true)) {
        return;
    }
    const uint32_t read_before = ledger_.events_read(turn.id().uid);
    const auto reply = frontend_.migrate(turn, *to->file);
    if (reply && turn.book("migrate", reply->error)) {
        ledger_.on_migrate(turn.id().uid, read_before, reply->body);
        pool_.move(turn.hold, to);
    }
    turn.id().migrating = false;
}

void Walk::destroy_alone(const Turn& turn) {
    if (!pool_.withdraw(turn.hold)) {
        return;
    }
    const auto [error, reported] = frontend_.destroy(turn);
    if (error != 0) {
        return ledger_.fail(failure_text("an uncontested destroy", error));
    }
    ledger_.count("destroy");
    ledger_.on_destroy(turn.id().uid, reported);
}

void Walk::contend(const Turn& turn) {
    if (turn.random.one_in(2)) {
        return turn.random.one_in(3) ? migrate(turn) : frontend_.meddle(turn);
    }
    const auto [error, reported] = frontend_.destroy(turn);
    if (error == 0) {
        turn.id().destroyed = true;
        ledger_.count("won destroy");
        ledger_.on_destroy(turn.id().uid, reported);
    } else if (error == ENOENT || error == EINVAL) {
        ledger_.count("lost destroy");
    } else {
        ledger_.fail(failure_text("a contested destroy", error));
    }
}

void Walk::step(Random& random) {
    ledger_.count("step");
    if (const auto hold = pool_.join_contest()) {
        return contend({*hold, random, ledger_});
    }

    const Step step = choose_step(random);
    if (step == Step::read || step == Step::blocking_read) {
        return read(random, step == Step::blocking_read);
    }
    if (step == Step::create && pool_.size() < most_ids) {
        return create(random);
    }
    if (step == Step::close) {
        const unsigned slot = random.below(Pool::slots);
        ledger_.count("close");
        return reopen(slot, pool_.file(slot));
    }

    const auto hold = pool_.pick(random);
    if (!hold) {
        return;
    }
    const Turn turn{*hold, random, ledger_};
    if (step == Step::meddle) {
        frontend_.meddle(turn);
    } else if (step == Step::migrate) {
        migrate(turn);
    } else if (step == Step::contest) {
        pool_.start_contest(*hold);
    } else {
        destroy_alone(turn);
    }
}

// About half of the ids are destroyed, and the others go with their files.
void Walk::wind_up() {
    Random random({seed_});
    while (const auto hold = pool_.join_contest()) {
        contend({*hold, random, ledger_});
    }
    for (size_t left = pool_.size() / 2; left > 0; left--) {
        destroy_alone({*pool_.pick(random), random, ledger_});
    }
    for (unsigned slot = 0; slot < Pool::slots; slot++) {
        pool_.replace(slot, pool_.file(slot), nullptr);
    }
    ledger_.balance();
}

void Walk::run(unsigned threads, const std::function<bool()>& enough) {
    catch_interruptions();
    std::atomic<bool> stop = false;
    std::atomic<unsigned> walking = threads;
    std::vector<std::jthread> walkers;
    for (unsigned number = 0; number < threads; number++) {
        walkers.emplace_back([&, number] {
            Random random({seed_, number});
            while (!stop) {
                guarded(ledger_, [&] { step(random); });
            }
            walking--;
        });
    }

    while (walking != 0) {
        std::this_thread::sleep_for(8ms);
        for (std::jthread& walker : walkers) {
            pthread_kill(walker.native_handle(), SIGUSR1);
        }
        stop = stop || !ledger_.findings().empty() || enough();
    }
    walkers.clear();
    wind_up();
}

} // namespace hawser::walk
