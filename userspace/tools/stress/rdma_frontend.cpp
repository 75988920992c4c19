// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A worker's use of librdmacm: one event channel, and a wildcard listener that outlives devices.
#include <fmt/core.h>

#include <list>

#include "lib/error.h"
#include "tools/stress/frontend.h"
#include "tools/stress/listener.h"
#include "tools/stress/rdma_connection.h"

namespace hawser::stress {
namespace {

struct RdmaListener {
    RdmaListener(const cm::Channel& channel, const Post& where)
        : post(where), id(channel), model(post.label(), State::idle) {
        const int bind_error = id.bind(post.address());
        // These are bound once, at the start, when a failure means that another program has the
        // port.
        if (bind_error != 0 && post.host.value_or(Host::spare) == Host::spare) {
            throw_errno(fmt::format("bind {}, which another program may be using",
                                    post.address().to_string()),
                        bind_error);
        }
        if (post.host) {
            model.called(Call::bind, bind_error, {});
            model.called(Call::listen, id.listen(), {});
        } else {
            model.called(Call::listen_any, id.listen(), {});
        }
    }

    Post post;
    cm::Id id;
    RdmaModel model;
};

class RdmaFrontend : public Frontend {
public:
    explicit RdmaFrontend(Keeper& keeper) : keeper_(keeper) {}

    ibv_pd* open(Place place) override;
    std::array<int, most_files> files() const override { return {channel_.fd(), -1}; }
    bool read_event(size_t index) override;
    std::unique_ptr<Connection> make_client(const Plan& plan) override;
    bool target_removed() const override { return target_.back().model.state() == State::removed; }
    void close_target() override;

private:
    RdmaListener* find_listener(const rdma_cm_id* id);
    void tell(RdmaListener& listener, const cm::Event& event) const;
    void on_request(RdmaListener& listener, const cm::Event& event);

    Keeper& keeper_;
    cm::Channel channel_;
    std::list<RdmaListener> lasting_; // The wildcard's and the spare's.
    std::list<RdmaListener> target_;
};

// librdmacm frees a domain with its device's last id, so it lives as long as the listeners.
ibv_pd* RdmaFrontend::open(Place place) {
    const unsigned worker = keeper_.planner().worker;
    if (place == Place::spare) {
        lasting_.emplace_back(channel_, Post{worker, std::nullopt});
        return lasting_.emplace_back(channel_, Post{worker, Host::spare}).id->pd;
    }
    target_.emplace_back(channel_, Post{worker, Host::target_first});
    if (!layout().named()) {
        target_.emplace_back(channel_, Post{worker, Host::target_second});
    }
    return target_.back().id->pd;
}

bool RdmaFrontend::read_event(size_t /*index*/) {
    const std::optional<cm::Event> event = channel_.get_event();
    if (!event) {
        return false;
    }
    Score& score = keeper_.score();
    score.count(Tally::events);
    if (event->type == RDMA_CM_EVENT_DEVICE_REMOVAL) {
        score.progress++;
    }

    const bool request = event->type == RDMA_CM_EVENT_CONNECT_REQUEST;
    const rdma_cm_id* owner = request ? event->listen_id : event->id;
    RdmaListener* listener = find_listener(owner);
    if (listener == nullptr) {
        auto& connection = *static_cast<RdmaConnection*>(owner->context);
        keeper_.drive(connection, [&] { connection.on_event(*event); });
    } else if (request) {
        on_request(*listener, *event);
    } else {
        // DEVICE_REMOVAL is the only other event that the model lets a listener have.
        tell(*listener, *event);
        score.count_removal(State::listening);
    }
    return true;
}

RdmaListener* RdmaFrontend::find_listener(const rdma_cm_id* id) {
    for (std::list<RdmaListener>* listeners : {&lasting_, &target_}) {
        for (RdmaListener& listener : *listeners) {
            if (listener.id.get() == id) {
                return &listener;
            }
        }
    }
    return nullptr;
}

void RdmaFrontend::tell(RdmaListener& listener, const cm::Event& event) const {
    listener.model.got(
        event.type, event.status,
        {.removing = keeper_.target_removing() && listener.post.host != Host::spare});
}

void RdmaFrontend::on_request(RdmaListener& listener, const cm::Event& event) {
    cm::Id id = cm::Id::adopt(event.id);
    tell(listener, event);
    const char* device = id->verbs != nullptr ? ibv_get_device_name(id->verbs->device) : "(none)";
    const Plan plan =
        check_arrival(listener.post, keeper_.planner().cycle, {event.data, id.source(), device});
    // Another process can be behind this one, and the device still there or back already.
    if (plan.destination.on_target() && target_.empty() &&
        (layout().flap || layout().seats.size() > 1)) {
        return;
    }
    keeper_.serve(std::make_unique<RdmaConnection>(keeper_.make_context(plan), std::move(id),
                                                   Side::server, plan));
}

std::unique_ptr<Connection> RdmaFrontend::make_client(const Plan& plan) {
    return std::make_unique<RdmaConnection>(keeper_.make_context(plan), cm::Id(channel_),
                                            Side::client, plan);
}

void RdmaFrontend::close_target() {
    for (const RdmaListener& listener : target_) {
        listener.model.device_gone();
    }
    target_.clear();
    cm::release_removed_devices();
}

} // namespace

std::unique_ptr<Frontend> make_rdma_frontend(Keeper& keeper) {
    return std::make_unique<RdmaFrontend>(keeper);
}

} // namespace hawser::stress
