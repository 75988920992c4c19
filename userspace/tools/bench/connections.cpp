// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The workloads that connect to the rig's server.
#include <future>

#include "lib/error.h"
#include "tools/bench/mesh.h"
#include "tools/bench/rig.h"
#include "tools/bench/workloads.h"

namespace hawser::bench {
namespace {

constexpr uint32_t gentle_window = 64;
constexpr uint32_t warm_up_count = 20;

struct Shape {
    uint32_t count;
    bool qps = false;
    uint32_t ports = 1;
    uint32_t backlog = 0; // The largest that the system allows.
    std::chrono::milliseconds lateness{};
    uint32_t window = all_at_once; // The connections that are being set up or closed at a time.
};

// A listening server, and a client for it.
class Session {
public:
    Session(Rig& rig, const Shape& shape)
        : rig_(rig), server_(rig.server()), shape_(shape),
          client_(rig.destinations(), shape.ports, shape.count,
                  shape.qps ? std::optional(rig.device_name()) : std::nullopt) {
        server_.listen(shape.ports, shape.backlog, shape.count, shape.qps);
        if (!late()) {
            server_.start();
        }
    }

    Sample live();
    Sample connect();
    Sample disconnect();
    Sample exit();
    Sample remove();

    // Drops whatever is left, off the clock.
    void end();

private:
    bool late() const { return shape_.lateness.count() != 0; }
    Sample finish_closing(Phase& phase, Tally tally);

    Rig& rig_;
    Server& server_;
    Shape shape_;
    Client client_;
    uint32_t up_ = 0;
    uint32_t closed_before_ = 0;
    bool tidy_ = false;
};

Sample Session::live() {
    Phase phase(rig_, "life");
    return finish_closing(phase, client_.live(phase.alarm()));
}

Sample Session::connect() {
    Phase phase(rig_, "connect");
    if (late()) {
        server_.start(shape_.lateness);
    }
    Tally tally = client_.connect(shape_.window, phase.alarm());
    const bool complete = server_.await(tally.done, 0, phase.alarm().left());
    Sample sample = phase.finish(tally, complete, Aftermath::prompt);

    // They must have lasted through the wait for quiet.
    const Seen seen = server_.seen();
    closed_before_ = seen.closed;
    agree(tally, seen.established - std::min(seen.established, seen.closed), sample.finished);
    if (sample.finished) {
        agree(tally, client_.held(), true);
    }
    sample.done = up_ = tally.done;
    sample.failed = tally.failed;
    return sample;
}

Sample Session::finish_closing(Phase& phase, Tally tally) {
    const uint32_t expected = up_ > 0 ? std::min(up_, tally.done) : tally.done;
    const bool complete = server_.await(0, closed_before_ + expected, phase.alarm().left());
    agree(tally, server_.seen().closed - closed_before_, complete);
    Sample sample = phase.finish(tally, complete, Aftermath::time_wait);
    tidy_ = sample.finished && sample.failed == 0;
    return sample;
}

Sample Session::disconnect() {
    Phase phase(rig_, "close");
    return finish_closing(phase, client_.disconnect(shape_.window, phase.alarm()));
}

Sample Session::exit() {
    Phase phase(rig_, "close");
    client_.close();
    return finish_closing(phase, {up_, 0, {}});
}

Sample Session::remove() {
    Phase phase(rig_, "remove");
    auto removal = std::async(std::launch::async, [&] { rig_.device().remove(); });
    Tally tally = client_.await_end(phase.alarm());
    removal.get();
    return finish_closing(phase, std::move(tally));
}

void Session::end() {
    rig_.group().barrier();
    client_.close();
    server_.stop();
    if (!tidy_) {
        await_quiet(rig_.options().quiet);
    }
}

Samples serial(Rig& rig, const Shape& shape) {
    Session session(rig, shape);
    const Sample sample = session.live();
    session.end();
    return {sample};
}

Samples burst(Rig& rig, const Shape& shape, Sample (Session::*close)()) {
    Session session(rig, shape);
    Samples samples = {session.connect()};
    if (close != nullptr && all_agree(rig.group(), samples[0].finished && samples[0].done > 0)) {
        samples.push_back((session.*close)());
    }
    session.end();
    return samples;
}

} // namespace

void warm_up(Rig& rig) {
    Client client(rig.destinations(), 1, warm_up_count);
    rig.server().listen(1, 0, warm_up_count, false);
    rig.server().start();
    rig.group().barrier();
    const Tally tally =
        client.live(Alarm(std::max<std::chrono::milliseconds>(rig.options().limit, warm_up_limit)));
    rig.group().barrier();
    rig.server().stop();
    if (tally.done == 0) {
        throw EnvironmentError("no RDMA connection to " + rig.destinations().front().host() +
                               " works");
    }
}

Samples run_serial(Rig& rig, uint32_t count) {
    return serial(rig, {.count = count});
}

Samples run_serial_qp(Rig& rig, uint32_t count) {
    return serial(rig, {.count = count, .qps = true});
}

Samples run_connect(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count}, nullptr);
}

Samples run_burst(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count}, &Session::disconnect);
}

Samples run_burst_qp(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count, .qps = true}, &Session::disconnect);
}

Samples run_burst_exit(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count}, &Session::exit);
}

Samples run_spread(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count, .ports = 8}, &Session::disconnect);
}

Samples run_hold(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count, .ports = most_ports, .window = 10000}, &Session::disconnect);
}

Samples run_backlog(Rig& rig, uint32_t count) {
    return burst(rig, {.count = count, .backlog = 8, .lateness = std::chrono::seconds(1)}, nullptr);
}

// The connections are made gently, so that each stack has the full number to lose.
Samples run_removal(Rig& rig, uint32_t count) {
    Session session(rig, {.count = count, .window = gentle_window});
    Samples samples = {session.connect()};
    if (samples[0].finished) {
        samples.push_back(session.remove());
    }
    session.end();
    rig.renew();
    return samples;
}

} // namespace hawser::bench
