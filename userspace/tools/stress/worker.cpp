// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/worker.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>
#include <map>
#include <set>

#include "lib/error.h"
#include "tools/stress/frontend.h"
#include "tools/stress/protocol.h"
#include "tools/stress/random.h"
#include "tools/stress/transfers.h"

namespace hawser::stress {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t connect_window = 16;  // Lasting connections being made at once.
constexpr size_t fleeting_window = 4;  // Fleeting connections alive at once.
constexpr uint64_t fleeting_quota = 8; // These first ones must end before the removal.
constexpr uint64_t flap_quota = 64;    // On a port that is down they fail at once, without end.
constexpr size_t exchange_window = 2;  // Lasting connections with a message under way.
constexpr int batch = 32;              // Events or completions taken in one turn.

// librdmacm would only refuse to bind, which looks like the connection manager's fault.
void require_provider(const std::string& device) {
    try {
        const cm::Domain trial(device);
    } catch (const std::system_error& error) {
        throw EnvironmentError(fmt::format(
            "libibverbs cannot use {} ({}); install its provider, or give --workers 0 and a "
            "--workload that runs in the kernel, such as the NVMe-oF example",
            device, error.what()));
    }
}

class Worker final : public Keeper {
public:
    Worker(const Link& link, const Options& options, Api api, unsigned index, Scoreboard& board)
        : link_(link), options_(options), board_(board),
          score_(board.of(api).scores.at(index)), planner_{options.seed, 0, index, options.workers,
                                                           api} {}

    // Returns when the link closes.
    void run();

    const Planner& planner() const override { return planner_; }
    Score& score() const override { return score_; }
    bool target_removing() const override { return board_.removing; }
    Connection::Context make_context(const Plan& plan) override;
    void serve(std::unique_ptr<Connection> connection) override;
    void drive(Connection& connection, const std::function<void()>& input) override;

private:
    bool turn();
    void open(Place place);
    void obey(const Order& order);
    void top_up();
    void keep_data_moving();
    bool order_done() const;
    void release_target();

    bool read_completions(const DeviceResources& resources);
    void run_timers();

    void start(std::unique_ptr<Connection> connection);
    void start_client(const Plan& plan, bool awaited);
    Connection* find(uint64_t serial) const;
    void add_load(const Load& load, int sign);

    const Link& link_;
    const Options& options_;
    Scoreboard& board_;
    Score& score_;
    Planner planner_;
    Random random_{};
    Phase phase_ = Phase::prepare;
    bool reply_owed_ = false;
    bool completions_left_ = false;

    // In the reverse of the order in which they must go.
    std::unique_ptr<Frontend> frontend_;
    std::optional<DeviceResources> spare_;
    std::optional<DeviceResources> target_;
    std::map<uint64_t, std::unique_ptr<Connection>> connections_;

    // These hold serial numbers, which are never used twice.
    uint64_t next_serial_ = 0;
    std::vector<uint64_t> lasting_;
    std::set<uint64_t> awaited_; // Clients that the current order waits for.
    std::set<uint64_t> fleeting_;
    std::set<uint64_t> exchanging_;
    std::multimap<Clock::time_point, uint64_t> timers_;

    std::vector<Plan> unstarted_;
    uint64_t fleeting_started_ = 0;
    uint64_t started_in_flap_ = 0;
    uint64_t exchanges_done_ = 0; // Since the current order came.
    Load load_;
};

void Worker::run() {
    while (turn()) {
        top_up();
        score_.established = load_.established;
        score_.exchanges = load_.exchanges;
        score_.handshakes = load_.handshakes;
        if (reply_owed_ && order_done()) {
            reply_owed_ = false;
            link_.send(Reply{Outcome::done, {}}.encode());
        }
    }
}

// Waits for input, and takes some of each kind so that none starves the others.
bool Worker::turn() {
    const auto event_files = frontend_ ? frontend_->files() : std::array{-1, -1};
    std::array<pollfd, 5> files = {{
        {link_.fd(), POLLIN, 0},
        {event_files[0], POLLIN, 0},
        {event_files[1], POLLIN, 0},
        {spare_ ? spare_->queue().fd() : -1, POLLIN, 0},
        {target_ ? target_->queue().fd() : -1, POLLIN, 0},
    }};
    long timeout = completions_left_ ? 0 : -1;
    if (!completions_left_ && !timers_.empty()) {
        const auto left = timers_.begin()->first - Clock::now();
        timeout = std::max(0L, std::chrono::ceil<std::chrono::milliseconds>(left).count());
    }
    check(TEMP_FAILURE_RETRY(poll(files.data(), files.size(), static_cast<int>(timeout))), "poll");

    if (files[0].revents != 0) {
        const std::optional<std::string> message = link_.receive();
        if (message) {
            obey(Order::decode(*message));
        }
        return message.has_value();
    }
    for (size_t index = 0; index < event_files.size(); index++) {
        const bool ready = files.at(1 + index).revents != 0;
        for (int taken = 0; ready && taken < batch && frontend_->read_event(index); taken++) {
        }
    }
    completions_left_ = false;
    for (const auto& [site, file] : {std::pair{&spare_, files[3]}, std::pair{&target_, files[4]}}) {
        try {
            if (file.revents != 0) {
                (*site)->queue().arm();
            }
            if (*site && read_completions(**site)) {
                completions_left_ = true;
            }
        } catch (const std::system_error&) {
            // A driver may cut its users off, as rxe does from Linux 7.3 on.
            if (site != &target_ || !board_.removing) {
                throw;
            }
        }
    }
    run_timers();
    return true;
}

void Worker::open(Place place) {
    // Room for every worker's window to come here, and for a batch of flushed QPs.
    const size_t completions =
        4 * (batch + connect_window * (planner_.workers * layout().seats.size() + 1));
    (place == Place::target ? target_ : spare_).emplace(frontend_->open(place), completions);
}

void Worker::obey(const Order& order) {
    phase_ = order.phase;
    planner_.cycle = order.cycle;
    reply_owed_ = true;
    exchanges_done_ = 0;

    switch (phase_) {
    case Phase::prepare:
        require_provider(spare_name);
        frontend_ =
            planner_.api == Api::ib_ucm ? make_ib_frontend(*this) : make_rdma_frontend(*this);
        open(Place::spare);
        break;
    case Phase::settle:
        unstarted_ = planner_.bystanders();
        break;
    case Phase::listen:
        if (planner_.cycle == 1) {
            require_provider(layout().target);
        }
        open(Place::target);
        break;
    case Phase::transfer:
        if (planner_.worker == 0 && planner_.api == Api::rdma_ucm) {
            check_transfers(planner_, score_, options_.hang_timeout * 3 / 4);
        }
        break;
    case Phase::connect:
        unstarted_ = planner_.lasting(options_.connections);
        break;
    case Phase::churn:
        random_ = Random{planner_.seed, planner_.cycle, planner_.worker};
        fleeting_started_ = started_in_flap_ = 0;
        unstarted_ = planner_.stalls();
        break;
    case Phase::release:
        release_target();
        break;
    case Phase::verify:
        for (const auto& entry : connections_) {
            drive(*entry.second, [&] { entry.second->exchange(); });
        }
        break;
    default:
        throw std::logic_error("an order that is not for a worker");
    }
}

void Worker::top_up() {
    while (!unstarted_.empty() && awaited_.size() < connect_window) {
        start_client(unstarted_.back(), true);
        unstarted_.pop_back();
    }
    if (phase_ != Phase::churn) {
        return;
    }
    // New connections race with the removal, but stop once it has reached this worker's listeners.
    while (fleeting_.size() < fleeting_window && !frontend_->target_removed()) {
        if (layout().flap && board_.removing && started_in_flap_++ >= flap_quota) {
            break;
        }
        const uint64_t index = fleeting_started_++;
        start_client(planner_.fleeting(index), index < fleeting_quota);
        if (index >= fleeting_quota && board_.removing) {
            break;
        }
    }
    keep_data_moving();
}

void Worker::keep_data_moving() {
    size_t next = random_.below(lasting_.size());
    for (size_t tries = 0; tries < 2 * exchange_window && exchanging_.size() < exchange_window;
         tries++, next++) {
        if (Connection* connection = find(lasting_[next % lasting_.size()])) {
            drive(*connection, [&] { connection->exchange(); });
        }
    }
}

bool Worker::order_done() const {
    if (!unstarted_.empty() || !awaited_.empty()) {
        return false;
    }
    if (phase_ == Phase::churn) {
        return fleeting_started_ >= fleeting_quota && exchanges_done_ > 0;
    }
    return exchanging_.empty();
}

// The connection manager is done with the target, so each event that it will ever give is queued.
void Worker::release_target() {
    for (size_t index = 0; index < Frontend::most_files; index++) {
        while (frontend_->files().at(index) >= 0 && frontend_->read_event(index)) {
        }
    }
    for (auto next = connections_.begin(); next != connections_.end();) {
        const Connection& connection = *next->second;
        if (!connection.plan().destination.on_target()) {
            ++next;
            continue;
        }
        connection.model().device_gone();
        if (connection.model().state() == State::requested) {
            score_.count(Tally::unaccepted);
        }
        add_load(connection.load(), -1);
        next = connections_.erase(next);
        score_.progress++;
    }
    lasting_.clear();
    fleeting_.clear();
    exchanging_.clear();
    timers_.clear();
    target_.reset();
    frontend_->close_target();
}

// True if more may be waiting.
bool Worker::read_completions(const DeviceResources& resources) {
    for (int taken = 0; taken < 4 * batch; taken++) {
        const std::optional<ibv_wc> completion = resources.queue().poll();
        if (!completion) {
            return false;
        }
        if (Connection* connection = find(DataPath::serial_of(*completion))) {
            drive(*connection, [&] { connection->on_completion(*completion); });
        }
    }
    return true;
}

void Worker::run_timers() {
    while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
        if (Connection* connection = find(timers_.extract(timers_.begin()).mapped())) {
            drive(*connection, [&] { connection->on_timer(); });
        }
    }
}

Connection* Worker::find(uint64_t serial) const {
    const auto found = connections_.find(serial);
    return found != connections_.end() ? found->second.get() : nullptr;
}

Connection::Context Worker::make_context(const Plan& plan) {
    std::optional<DeviceResources>& resources = plan.destination.on_target() ? target_ : spare_;
    if (!resources) {
        throw Violation("request " + plan.describe() + " came after its device was removed");
    }
    return {*resources, score_, board_.removing, next_serial_++};
}

void Worker::start(std::unique_ptr<Connection> connection) {
    Connection& started = *connection;
    connections_.emplace(started.serial(), std::move(connection));
    drive(started, [&] { started.start(); });
}

void Worker::serve(std::unique_ptr<Connection> connection) {
    const Destination& destination = connection->plan().destination;
    if (destination.on_target()) {
        score_.count(destination.wildcard ? Tally::wildcard_requests : Tally::address_requests);
    }
    start(std::move(connection));
}

void Worker::start_client(const Plan& plan, bool awaited) {
    std::unique_ptr<Connection> connection = frontend_->make_client(plan);
    if (!connection) {
        return;
    }
    const uint64_t serial = connection->serial();
    if (awaited) {
        awaited_.insert(serial);
    }
    if (phase_ == Phase::connect) {
        lasting_.push_back(serial);
    }
    if (plan.script.action != Action::keep && plan.script.action != Action::stall) {
        fleeting_.insert(serial);
    }
    start(std::move(connection));
}

// Also brings the worker's books up to date.
void Worker::drive(Connection& connection, const std::function<void()>& input) {
    const uint64_t serial = connection.serial();
    add_load(connection.load(), -1);
    input();

    if (const auto delay = connection.take_timer()) {
        timers_.emplace(Clock::now() + *delay, serial);
    }
    if (connection.settled()) {
        score_.progress += awaited_.erase(serial);
        fleeting_.erase(serial);
    }
    const Load load = connection.expired() ? Load{} : connection.load();
    add_load(load, 1);
    if (load.exchanges == 0) {
        exchanges_done_ += exchanging_.erase(serial);
    } else if (connection.plan().script.action == Action::keep) {
        exchanging_.insert(serial);
    }
    if (connection.expired()) {
        connections_.erase(serial);
    }
}

void Worker::add_load(const Load& load, int sign) {
    load_.established += sign * load.established;
    load_.exchanges += sign * load.exchanges;
    load_.handshakes += sign * load.handshakes;
}

} // namespace

void run_worker(const Link& link, const Options& options, Api api, unsigned index,
                Scoreboard& board) {
    Worker worker(link, options, api, index, board);
    const std::string prefix = api == Api::ib_ucm ? "ib_ucm: " : "";
    try {
        worker.run();
        return;
    } catch (const Violation& violation) {
        link.send(Reply{Outcome::violation, prefix + violation.what()}.encode());
    } catch (const std::exception& error) {
        link.send(Reply{Outcome::error, prefix + error.what()}.encode());
    }
    // The ids stay until the run ends. Otherwise the other workers would report their loss.
    while (link.receive()) {
    }
}

} // namespace hawser::stress
