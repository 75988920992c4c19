// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// A worker's use of ib_ucm: a file on each device, with exact listeners and a masked one.
#include <endian.h>
#include <fmt/core.h>

#include <deque>

#include "lib/error.h"
#include "tools/stress/frontend.h"
#include "tools/stress/ib_connection.h"
#include "tools/stress/listener.h"

namespace hawser::stress {
namespace {

struct IbListener {
    IbListener(const ib_ucm::Channel& channel, uint64_t uid, const Post& where)
        : post(where), id(channel, uid), model(post.label(), State::idle) {
        const uint64_t service =
            service_id(post.address().port(), static_cast<uint16_t>(post.host.value_or(Host{})));
        const int error = id.listen(service, post.host ? 0 : wildcard_service_mask);
        if (error == EBUSY) {
            throw_errno(
                fmt::format("listen on service id {:#x}, which another program may be using",
                            service),
                error);
        }
        model.called(Call::listen, error, {});
    }

    Post post;
    ib_ucm::Id id;
    IbModel model;
};

// What a worker has on one device.
struct Site {
    Site(const char* name, unsigned worker, std::initializer_list<Host> hosts)
        : device(name), channel(name), domain(name) {
        listeners.emplace_back(channel, 1, Post{worker, std::nullopt});
        for (const Host host : hosts) {
            listeners.emplace_back(channel, listeners.size() + 1, Post{worker, host});
        }
    }

    std::string device;
    ib_ucm::Channel channel;
    cm::Domain domain;
    std::deque<IbListener> listeners; // Each has its position, from 1, as its uid.
    IbConnection::Index connections;
    bool hung_up = false;
};

class IbFrontend : public Frontend {
public:
    explicit IbFrontend(Keeper& keeper) : keeper_(keeper) {}

    ibv_pd* open(Place place) override;
    std::array<int, most_files> files() const override { return {file(spare_), file(target_)}; }
    bool read_event(size_t index) override;
    std::unique_ptr<Connection> make_client(const Plan& plan) override;
    bool target_removed() const override { return target_->hung_up; }
    void close_target() override;

private:
    static int file(const std::optional<Site>& site) {
        return site && !site->hung_up ? site->channel.fd() : -1;
    }

    bool removing(const Site& site) const {
        return site.device == target_name && keeper_.target_removing();
    }

    void on_request(Site& site, const ib_ucm::Event& event);
    void on_hang_up(Site& site);

    Keeper& keeper_;
    std::optional<Site> spare_;
    std::optional<Site> target_;
};

ibv_pd* IbFrontend::open(Place place) {
    using Hosts = std::initializer_list<Host>;
    const unsigned worker = keeper_.planner().worker;
    if (place == Place::spare) {
        return spare_.emplace(spare_name, worker, Hosts{Host::spare}).domain.get();
    }
    return target_.emplace(target_name, worker, Hosts{Host::target_first, Host::target_second})
        .domain.get();
}

bool IbFrontend::read_event(size_t index) {
    Site& site = index == 0 ? *spare_ : *target_;
    const auto reply = site.channel.get_event();
    if (reply.error == ENXIO) {
        on_hang_up(site);
    }
    if (reply.error == ENXIO || reply.error == EAGAIN) {
        return false;
    }
    ucm::check(reply.error, "read an event");
    keeper_.score().count(Tally::events);

    const ib_ucm::Event& event = reply.body;
    if (event.type() == ib_ucm::EventType::req_received) {
        on_request(site, event);
        return true;
    }
    const auto found = site.connections.find(event.id);
    if (found == site.connections.end()) {
        throw Violation(fmt::format("{} on {} for handle {}, which is no connection's",
                                    name(event.type()), site.device, event.id));
    }
    IbConnection& connection = *found->second;
    keeper_.drive(connection, [&] { connection.on_event(event); });
    return true;
}

void IbFrontend::on_request(Site& site, const ib_ucm::Event& event) {
    if (event.uid == 0 || event.uid > site.listeners.size()) {
        throw Violation(fmt::format("a request on {} for uid {}, which is no listener's",
                                    site.device, event.uid));
    }
    IbListener& listener = site.listeners[event.uid - 1];
    ib_ucm::Id id = ib_ucm::Id::adopt(site.channel, event.id);
    listener.model.got(event.type(), {.removing = removing(site)});

    const Address local =
        ib_ucm::roce_address(event.req.primary_path.sgid).with_port(listener.post.address().port());
    const Plan plan =
        check_arrival(listener.post, keeper_.planner().cycle, {event.data, local, site.device});
    const auto attributes = id.attributes();
    if ((attributes.error != ENXIO || !removing(site)) &&
        be64toh(attributes.value().service_id) != plan.service_id()) {
        listener.model.fail(fmt::format("request {} has the service id {:#x}", plan.describe(),
                                        be64toh(attributes.body.service_id)));
    }
    keeper_.serve(std::make_unique<IbConnection>(keeper_.make_context(plan), std::move(id),
                                                 site.connections, Side::server, plan));
}

void IbFrontend::on_hang_up(Site& site) {
    if (!site.channel.hung_up()) {
        throw Violation("the file of " + site.device + " gives ENXIO, but no POLLHUP");
    }
    site.hung_up = true;
    // From the back, so that a complaint names a listener with an address.
    for (auto listener = site.listeners.rbegin(); listener != site.listeners.rend(); ++listener) {
        listener->model.hung_up({.removing = removing(site)});
        keeper_.score().count_removal(State::listening);
    }
    for (auto next = site.connections.begin(); next != site.connections.end();) {
        IbConnection& connection = *(next++)->second;
        keeper_.drive(connection, [&] { connection.on_hang_up(); });
        keeper_.score().progress++;
    }
}

std::unique_ptr<Connection> IbFrontend::make_client(const Plan& plan) {
    const Connection::Context context = keeper_.make_context(plan);
    Site& site = plan.destination.on_target() ? *target_ : *spare_;
    try {
        ib_ucm::Id id(site.channel, IbConnection::uid_of(context));
        return std::make_unique<IbConnection>(context, std::move(id), site.connections,
                                              Side::client, plan);
    } catch (const std::system_error& error) {
        if (error.code().value() != ENXIO || !removing(site)) {
            throw;
        }
        return nullptr;
    }
}

void IbFrontend::close_target() {
    for (const IbListener& listener : target_->listeners) {
        listener.model.device_gone();
    }
    target_.reset();
}

} // namespace

std::unique_ptr<Frontend> make_ib_frontend(Keeper& keeper) {
    return std::make_unique<IbFrontend>(keeper);
}

} // namespace hawser::stress
