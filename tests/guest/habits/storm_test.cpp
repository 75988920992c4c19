// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Many connections at once between two devices with one driver's habits, and then a removal.
#include <map>

#include "habits/fixture.h"
#include "lib/wait.h"

namespace hawser::habits {
namespace {

struct Driver {
    std::string name;
    LinkLayer layer;
    Habits habits;
};

std::ostream& operator<<(std::ostream& out, const Driver& driver) {
    return out << driver.name;
}

std::vector<Driver> all_drivers() {
    std::vector<Driver> drivers;
    for (const auto& [name, habits] : softib::roce_drivers()) {
        drivers.push_back({name, LinkLayer::ethernet, habits});
    }
    for (const auto& [name, habits] : softib::infiniband_drivers()) {
        drivers.push_back({name, LinkLayer::infiniband, habits});
    }
    return drivers;
}

// One end's ids by their handles, and how many events of each type it has had.
struct Application {
    const ucm::Channel& channel;
    std::map<uint32_t, ucm::Id> ids{};
    std::map<EventType, int> events{};

    // Answers the next event as a willing end does. False if there is none.
    bool serve() {
        const auto event = channel.wait_event({});
        if (!event) {
            return false;
        }
        ++events[event->type()];
        switch (event->type()) {
        case EventType::connect_request:
            ids[event->id] = ucm::Id::adopt(channel, event->id);
            ucm::check(ids.at(event->id).accept(ucm::conn_param(ucm::fresh_qpn())), "ACCEPT");
            break;
        case EventType::connect_response:
            ucm::check(ids.at(event->id).establish(), "ACCEPT of the response");
            break;
        case EventType::disconnected:
            EXPECT_EQ(event->code(), 0);
            ucm::check(ids.at(event->id).disconnect(), "DISCONNECT");
            ids.erase(event->id);
            break;
        case EventType::established:
        case EventType::device_removal:
            break;
        default:
            throw std::runtime_error("got " + name(event->type()) + " with status " +
                                     std::to_string(event->code()));
        }
        return true;
    }
};

class Storm : public GuestTest, public testing::WithParamInterface<Driver> {
protected:
    static constexpr int connections = 200;
    static constexpr int closed = 120;
    static constexpr int live = connections - closed;

    Storm() { resend_early(); }

    static bool has(const std::string& habit) { return GetParam().habits.contains(habit); }

    void serve_until(const Application& end, EventType type, int count) {
        const auto seen = [&] { return end.events.contains(type) ? end.events.at(type) : 0; };
        while (seen() < count) {
            if (!wait_until([&] { return server.serve() || client.serve(); })) {
                throw std::runtime_error(std::to_string(seen()) + " of " + std::to_string(count) +
                                         " ids got " + name(type));
            }
        }
    }

    const Gain gain;
    Hosts hosts{GetParam().layer, GetParam().habits};
    Application client{hosts.client};
    Application server{hosts.server};
};

TEST_P(Storm, ConnectsDisconnectsAndARemoval) {
    while (client.ids.size() < connections) {
        ucm::Id id = hosts.routed();
        const uint32_t handle = id.handle();
        client.ids[handle] = std::move(id);
    }
    for (const auto& [handle, id] : client.ids) {
        ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())), "CONNECT");
    }
    serve_until(server, EventType::established, connections);

    std::for_each_n(client.ids.begin(), closed,
                    [](const auto& entry) { ucm::check(entry.second.disconnect(), "DISCONNECT"); });
    serve_until(client, EventType::disconnected, closed);
    EXPECT_EQ(fabric().count("mappings"), has("id_mapping") ? 2 * live : 0);
    for (const char* counter : {"refused", "ahs_refused", "bad_frames", "no_route"}) {
        EXPECT_EQ(gain.of(counter), 0) << counter;
    }

    // Only a device that still works can tell its peer.
    hosts.near.remove();
    serve_until(client, EventType::device_removal, live);
    if (!has("dead_removal")) {
        serve_until(server, EventType::disconnected, connections);
    }
    EXPECT_EQ(server.ids.size(), has("dead_removal") ? live : 0);
    EXPECT_EQ(server.events[EventType::connect_request], connections);

    hosts.far.remove();
    EXPECT_EQ(fabric().count("ahs"), 0);
    EXPECT_EQ(gain.of("ahs_receiving"), 0);
    if (deviates("shared-handle")) {
        EXPECT_EQ(gain.of("ahs_atomic"), 0);
    }
}

INSTANTIATE_TEST_SUITE_P(, Storm, testing::ValuesIn(all_drivers()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace hawser::habits
