// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/worker.h"

#include <poll.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "lib/error.h"
#include "tools/stress/connection.h"
#include "tools/stress/listener.h"
#include "tools/stress/protocol.h"
#include "tools/stress/random.h"

namespace hawser::stress {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t connect_window = 16;  // Lasting connections being made at once.
constexpr size_t fleeting_window = 4;  // Fleeting connections alive at once.
constexpr uint64_t fleeting_quota = 8; // These first ones must end before the removal.
constexpr size_t exchange_window = 2;  // Lasting connections with a message under way.
constexpr int batch = 32;              // Events or completions taken in one turn.

// A worker's listeners on one device, and what its QPs there share.
struct Site {
    Site(const cm::Channel& channel, unsigned worker, unsigned workers,
         std::initializer_list<Host> hosts) {
        for (const Host host : hosts) {
            listeners.emplace_back(channel, Post{worker, host});
        }
        // Room for every worker's window to come here, and for a batch of flushed QPs.
        resources.emplace(listeners.front().id(), 4 * (batch + connect_window * (workers + 1)));
    }

    std::list<Listener> listeners;
    std::optional<DeviceResources> resources;
};

class Worker {
public:
    Worker(const Link& link, const Options& options, unsigned index, Scoreboard& board)
        : link_(link), options_(options), board_(board),
          score_(board.scores.at(index)), planner_{options.seed, 0, index, options.workers} {}

    // Returns when the link closes.
    void run();

private:
    bool turn();
    void obey(const Order& order);
    void top_up();
    void keep_data_moving();
    bool order_done() const;
    void release_target();

    bool read_event();
    Listener* find_listener(const rdma_cm_id* id);
    void on_request(Listener& listener, const cm::Event& event);
    bool read_completions(const Site& site);
    void run_timers();

    Connection& create(cm::Id id, Side side, const Plan& plan);
    uint64_t start_client(const Plan& plan, bool awaited);
    template <typename Input> void drive(Connection& connection, Input input);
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
    std::optional<cm::Channel> channel_;
    std::optional<Listener> wildcard_;
    std::optional<Site> spare_;
    std::optional<Site> target_;
    std::map<uint64_t, Connection> connections_;

    // These hold serial numbers, which are never used twice.
    uint64_t next_serial_ = 0;
    std::vector<uint64_t> lasting_;
    std::set<uint64_t> awaited_; // Clients that the current order waits for.
    std::set<uint64_t> fleeting_;
    std::set<uint64_t> exchanging_;
    std::multimap<Clock::time_point, uint64_t> timers_;

    std::vector<Plan> unstarted_;
    uint64_t fleeting_started_ = 0;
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
    std::array<pollfd, 4> files = {{
        {link_.fd(), POLLIN, 0},
        {channel_ ? channel_->fd() : -1, POLLIN, 0},
        {spare_ ? spare_->resources->queue().fd() : -1, POLLIN, 0},
        {target_ ? target_->resources->queue().fd() : -1, POLLIN, 0},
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
    for (int taken = 0; files[1].revents != 0 && taken < batch && read_event(); taken++) {
    }
    completions_left_ = false;
    for (const auto& [site, file] : {std::pair{&spare_, files[2]}, std::pair{&target_, files[3]}}) {
        if (file.revents != 0) {
            (*site)->resources->queue().arm();
        }
        if (*site && read_completions(**site)) {
            completions_left_ = true;
        }
    }
    run_timers();
    return true;
}

void Worker::obey(const Order& order) {
    phase_ = order.phase;
    planner_.cycle = order.cycle;
    reply_owed_ = true;
    exchanges_done_ = 0;

    switch (phase_) {
    case Phase::prepare:
        channel_.emplace();
        wildcard_.emplace(*channel_, Post{planner_.worker, std::nullopt});
        spare_.emplace(*channel_, planner_.worker, planner_.workers,
                       std::initializer_list<Host>{Host::spare});
        break;
    case Phase::settle:
        unstarted_ = planner_.bystanders();
        break;
    case Phase::listen:
        target_.emplace(*channel_, planner_.worker, planner_.workers,
                        std::initializer_list<Host>{Host::target_first, Host::target_second});
        break;
    case Phase::connect:
        unstarted_ = planner_.lasting(options_.connections);
        break;
    case Phase::churn:
        random_ = Random{planner_.seed, planner_.cycle, planner_.worker};
        fleeting_started_ = 0;
        unstarted_ = planner_.stalls();
        break;
    case Phase::release:
        release_target();
        break;
    case Phase::verify:
        for (auto& [serial, bystander] : connections_) {
            drive(bystander, [](Connection& it) { it.exchange(); });
        }
        break;
    default:
        throw std::logic_error("an order that is not for a worker");
    }
}

void Worker::top_up() {
    while (!unstarted_.empty() && awaited_.size() < connect_window) {
        const uint64_t serial = start_client(unstarted_.back(), true);
        unstarted_.pop_back();
        if (phase_ == Phase::connect) {
            lasting_.push_back(serial);
        }
    }
    if (phase_ != Phase::churn) {
        return;
    }
    // New connections race with the removal, but stop once it has reached this worker's listeners.
    while (fleeting_.size() < fleeting_window &&
           target_->listeners.back().model().state() != State::removed) {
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
        const auto found = connections_.find(lasting_[next % lasting_.size()]);
        if (found != connections_.end()) {
            drive(found->second, [](Connection& it) { it.exchange(); });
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
    while (read_event()) {
    }
    for (const Listener& listener : target_->listeners) {
        listener.model().device_gone();
    }
    for (auto next = connections_.begin(); next != connections_.end();) {
        const Connection& connection = next->second;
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
    cm::release_removed_devices();
}

// False if there was none.
bool Worker::read_event() {
    const std::optional<cm::Event> event = channel_->get_event();
    if (!event) {
        return false;
    }
    score_.count(Tally::events);
    if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        score_.progress++;
    }

    const bool request = event->type == RDMA_CM_EVENT_CONNECT_REQUEST;
    const rdma_cm_id* owner = request ? event->listen_id : event->id;
    Listener* listener = find_listener(owner);
    if (listener == nullptr) {
        drive(*static_cast<Connection*>(owner->context),
              [&](Connection& it) { it.on_event(*event); });
    } else if (request) {
        on_request(*listener, *event);
    } else {
        // DEVICE_REMOVAL is the only other event that the model lets a listener have.
        listener->on_event(*event, board_.removing);
        score_.count_removal(State::listening);
    }
    return true;
}

Listener* Worker::find_listener(const rdma_cm_id* id) {
    for (std::optional<Site>* site : {&spare_, &target_}) {
        if (!*site) {
            continue;
        }
        for (Listener& listener : (*site)->listeners) {
            if (listener.id().get() == id) {
                return &listener;
            }
        }
    }
    return wildcard_->id().get() == id ? &*wildcard_ : nullptr;
}

void Worker::on_request(Listener& listener, const cm::Event& event) {
    cm::Id id = cm::Id::adopt(event.id);
    listener.on_event(event, board_.removing);
    const char* device = id->verbs != nullptr ? ibv_get_device_name(id->verbs->device) : "(none)";
    const Plan plan =
        check_arrival(listener.post(), planner_.cycle, {event.data, id.source(), device});
    if (plan.destination.on_target()) {
        score_.count(plan.destination.wildcard ? Tally::wildcard_requests
                                               : Tally::address_requests);
    }
    drive(create(std::move(id), Side::server, plan), [](Connection& it) { it.start(); });
}

// True if more may be waiting.
bool Worker::read_completions(const Site& site) {
    for (int taken = 0; taken < 4 * batch; taken++) {
        const std::optional<ibv_wc> completion = site.resources->queue().poll();
        if (!completion) {
            return false;
        }
        const auto found = connections_.find(DataPath::serial_of(*completion));
        if (found != connections_.end()) {
            drive(found->second, [&](Connection& it) { it.on_completion(*completion); });
        }
    }
    return true;
}

void Worker::run_timers() {
    while (!timers_.empty() && timers_.begin()->first <= Clock::now()) {
        const auto found = connections_.find(timers_.extract(timers_.begin()).mapped());
        if (found != connections_.end()) {
            drive(found->second, [](Connection& it) { it.on_timer(); });
        }
    }
}

Connection& Worker::create(cm::Id id, Side side, const Plan& plan) {
    std::optional<Site>& site = plan.destination.on_target() ? target_ : spare_;
    if (!site) {
        throw Violation("request " + plan.describe() + " came after its device was removed");
    }
    const uint64_t serial = next_serial_++;
    const Connection::Context context{*site->resources, score_, board_.removing};
    return connections_.try_emplace(serial, context, std::move(id), serial, side, plan)
        .first->second;
}

uint64_t Worker::start_client(const Plan& plan, bool awaited) {
    Connection& connection = create(cm::Id(*channel_), Side::client, plan);
    const uint64_t serial = connection.serial();
    if (awaited) {
        awaited_.insert(serial);
    }
    if (plan.script.action != Action::keep && plan.script.action != Action::stall) {
        fleeting_.insert(serial);
    }
    drive(connection, [](Connection& it) { it.start(); });
    return serial;
}

// Gives a connection one input, and brings the worker's books up to date. It may destroy it.
template <typename Input> void Worker::drive(Connection& connection, Input input) {
    const uint64_t serial = connection.serial();
    add_load(connection.load(), -1);
    input(connection);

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

void run_worker(const Link& link, const Options& options, unsigned index, Scoreboard& board) {
    Worker worker(link, options, index, board);
    try {
        worker.run();
        return;
    } catch (const Violation& violation) {
        link.send(Reply{Outcome::violation, violation.what()}.encode());
    } catch (const std::exception& error) {
        link.send(Reply{Outcome::error, error.what()}.encode());
    }
    // The ids stay until the run ends. Otherwise the other workers would report their loss.
    while (link.receive()) {
    }
}

} // namespace hawser::stress
