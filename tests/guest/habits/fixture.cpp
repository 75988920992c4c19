// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "habits/fixture.h"

#include "lib/address.h"
#include "lib/command.h"
#include "lib/fd.h"
#include "support/subnet.h"

namespace hawser::habits {
namespace {

struct VethEnd {
    const char* netdev;
    const char* ip;
    const char* mac;
};

constexpr VethEnd near_end{"habit_near", "198.51.100.1", "02:00:00:00:00:01"};
constexpr VethEnd far_end{"habit_far", "198.51.100.2", "02:00:00:00:00:02"};

// Both addresses are this host's, so traffic takes the link only if its source is bound.
void configure(const VethEnd& end, const VethEnd& other) {
    write_file(std::string("/proc/sys/net/ipv4/conf/") + end.netdev + "/accept_local", "1");
    add_address(end.netdev, std::string(end.ip) + "/24");
    set_link_up(end.netdev);
    check_command({"ip", "neighbour", "replace", other.ip, "lladdr", other.mac, "dev", end.netdev});
}

struct Rig : testing::Environment {
    void SetUp() override {
        fabric.emplace();
        load_module("veth");
        check_command({"ip", "link", "add", near_end.netdev, "address", near_end.mac, "type",
                       "veth", "peer", "name", far_end.netdev, "address", far_end.mac});
        configure(near_end, far_end);
        configure(far_end, near_end);
    }

    void TearDown() override {
        delete_link(near_end.netdev);
        fabric.reset();
    }

    std::optional<softib::Fabric> fabric;
};

Rig& rig = *static_cast<Rig*>(testing::AddGlobalTestEnvironment(new Rig));

// An address that an RDMA device has taken up.
ucm::Address rdma_address(const std::string& ip) {
    device_with(Address(ip));
    return ucm::Address(ip);
}

softib::Device device_at(const VethEnd& end, LinkLayer layer, const Habits& habits) {
    if (layer == LinkLayer::ethernet) {
        return {fabric(), end.netdev, std::string(end.netdev), habits};
    }
    return {fabric(), end.netdev, 1, habits};
}

ucm::Address address_at(const VethEnd& end, LinkLayer layer, uint16_t port) {
    return layer == LinkLayer::ethernet ? rdma_address(end.ip).with_port(port)
                                        : ucm::ib_address({end.netdev, 1}, port);
}

} // namespace

const softib::Fabric& fabric() {
    return rig.fabric.value();
}

Scripted::Scripted(const Habits& habits)
    : adapter(habits), link("habit_tap", "habit_tap", host_ip), peer(link, "203.0.113.2"),
      listener(ucm::listening(channel, rdma_address(host_ip).with_port(ucm::fresh_port()))),
      service(peer::service_id(ucm::RDMA_PS_TCP, listener.source().port())) {}

ucm::Id Scripted::request(const peer::Message& req) const {
    peer.send(req);
    return ucm::Id::adopt(channel, ucm::expect(channel, EventType::connect_request).id);
}

// A listener's handler takes one request at a time.
ucm::Id Scripted::pending(const peer::Message& req) {
    ucm::Id id = request(req);
    followers_.push_back(request(Exchange(peer).req(service)));
    return id;
}

peer::Message Scripted::accept(const ucm::Id& id, Exchange& remote) {
    ucm::check(id.accept(ucm::conn_param(ucm::fresh_qpn())), "ACCEPT");
    return remote.learn(peer.expect(Kind::rep));
}

ucm::Id Scripted::establish(Exchange remote) {
    ucm::Id id = request(remote.req(service));
    accept(id, remote);
    peer.send(remote.rtu());
    ucm::expect(channel, EventType::established);
    return id;
}

std::optional<std::string> Scripted::port_file(const std::string& name) {
    return try_read_file("/sys/class/infiniband/" + link.device().name() + "/ports/1/" + name);
}

Hosts::Hosts(LinkLayer layer, const Habits& habits)
    : near(device_at(near_end, layer, habits)), far(device_at(far_end, layer, habits)),
      source_(address_at(near_end, layer, 0)),
      destination_(address_at(far_end, layer, ucm::fresh_port())),
      listener_(ucm::listening(server, destination_)) {}

ucm::Id Hosts::routed() const {
    return ucm::with_route(ucm::resolved_from(client, source_, destination_));
}

} // namespace hawser::habits
