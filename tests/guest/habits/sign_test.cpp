// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Each habit shows: something reads differently on a device that has it than on one that has none.
#include <rdma/rdma_netlink.h>

#include "habits/fixture.h"
#include "lib/address.h"
#include "lib/netlink.h"
#include "support/softib_verbs.h"
#include "support/stacks.h"
#include "support/subnet.h"

namespace hawser::habits {
namespace {

using Reading = std::function<int64_t(const Habits&)>;

Reading completion_field(const std::string& field) {
    return [=](const Habits& habits) {
        const Scripted host(habits);
        host.request(Exchange(host.peer).req(host.service));
        return fabric().completion().at(field);
    };
}

Reading gain_in_a_handshake(const std::string& counter) {
    return [=](const Habits& habits) {
        Scripted host(habits);
        const Gain gain;
        const ucm::Id id = host.establish(Exchange(host.peer));
        return gain.of(counter);
    };
}

int64_t ack_delay(const Habits& habits) {
    Scripted host(habits);
    Exchange remote(host.peer);
    const ucm::Id id = host.request(remote.req(host.service));
    return static_cast<int64_t>(host.accept(id, remote)[peer::rep::ack_delay]);
}

// What the device refuses when a connection is closed after its address was deleted. Hawser then
// asks nothing of the device, so this takes Linux's modules.
Reading refusals_without_a_gid(const std::string& counter) {
    return [=](const Habits& habits) {
        Scripted host(habits);
        const ucm::Id id = host.establish(Exchange(host.peer));
        check_command({"ip", "address", "flush", "dev", host.link.netdev()});
        // ib_core follows the changes of addresses in their order.
        add_address(host.link.netdev(), "203.0.113.3/24");
        device_with(Address("203.0.113.3"));
        const Gain gain;
        std::ignore = id.disconnect();
        return gain.of(counter);
    };
}

constexpr int64_t roce_v1 = 1;
constexpr int64_t roce_v2 = 2;

// A port's first entries are its default GID, once for each version.
int64_t roce_versions(const Habits& habits) {
    Scripted host(habits);
    int64_t versions = 0;
    for (const char* file : {"gid_attrs/types/0", "gid_attrs/types/1"}) {
        versions |= host.port_file(file) == "IB/RoCE v1\n" ? roce_v1 : 0;
        versions |= host.port_file(file) == "RoCE v2\n" ? roce_v2 : 0;
    }
    return versions;
}

int64_t gid_table_size(const Habits& habits) {
    Scripted host(habits);
    return std::ssize(
        list_directory("/sys/class/infiniband/" + host.link.device().name() + "/ports/1/gids"));
}

int64_t tells_the_peer_of_a_removal(const Habits& habits) {
    Scripted host(habits);
    const ucm::Id id = host.establish(Exchange(host.peer));
    host.link.device().remove();
    return host.peer.receive({}).has_value() ? 1 : 0;
}

// An InfiniBand device with its uverbs file open.
struct Opened {
    explicit Opened(const Habits& habits) : device(fabric(), "habit_alone", 1, habits) {}

    std::optional<uint32_t> create_ah(uint8_t rate = 0) const {
        ib_uverbs_ah_attr attributes{};
        attributes.dlid = lid;
        attributes.port_num = 1;
        attributes.static_rate = rate;
        return verbs.create_ah(attributes);
    }

    softib::Device device;
    softib::Verbs verbs{device};
    uint16_t lid = device.port().lid();
};

int64_t waits_to_create_an_ah(const Habits& habits) {
    const Opened opened(habits);
    const Gain gain;
    EXPECT_TRUE(opened.create_ah());
    return gain.of("waits");
}

int64_t waits_to_destroy_an_ah(const Habits& habits) {
    const Opened opened(habits);
    const uint32_t ah = opened.create_ah().value();
    const Gain gain;
    opened.verbs.destroy_ah(ah);
    return gain.of("waits");
}

constexpr int64_t many_ahs = 600;

// ib_core's SA client has one of them, once the port's events have been handled.
int64_t room_for_ahs(const Habits& habits) {
    const Opened opened(habits);
    opened.device.port().set_pkeys({softib::default_pkey});
    int64_t ahs = fabric().count("ahs");
    while (ahs < many_ahs && opened.create_ah()) {
        ++ahs;
    }
    return ahs;
}

int64_t takes_an_unknown_rate(const Habits& habits) {
    return Opened(habits).create_ah(63).has_value() ? 1 : 0;
}

int64_t first_event_of_a_removal(const Habits& habits) {
    Opened opened(habits);
    opened.device.remove();
    return opened.verbs.wait_event({}).value();
}

int64_t is_omni_path(const Habits& habits) {
    const Opened opened(habits);
    NetlinkRequest request(NETLINK_RDMA, RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_GET));
    mnl_attr_put_u32(request.message(), RDMA_NLDEV_ATTR_DEV_INDEX,
                     device_index(opened.device.name()).value());
    std::string protocol;
    request.send("describe the device", [&](const nlmsghdr& reply) {
        if (const nlattr* name = find_attribute(reply, RDMA_NLDEV_ATTR_DEV_PROTOCOL)) {
            protocol = mnl_attr_get_str(name);
        }
    });
    return protocol == "opa" ? 1 : 0;
}

// An injected MAD has no GRH.
int64_t drops_without_a_grh(const Habits& habits) {
    const Opened opened(habits);
    const Gain gain;
    fabric().inject(opened.lid, opened.lid, peer::Message(Kind::rtu).bytes());
    return gain.of("no_route");
}

struct Sign {
    std::string habit;
    Reading read;
    int64_t without;
    int64_t with;
    bool needs_stock = false;
};

std::ostream& operator<<(std::ostream& out, const Sign& sign) {
    return out << sign.habit;
}

const std::vector<Sign> signs = {
    {"bare_length", completion_field("byte_len"), 296, 256},
    {"frame_length", completion_field("byte_len"), 296, 322},
    {"no_header_type", completion_field("with_network_hdr_type"), 1, 0},
    {"always_vlan", completion_field("with_vlan"), 0, 1},
    {"dirty_grh", completion_field("grh_start"), 0, 0x60},
    {"sparse_completion", completion_field("port_num"), 1, 0xa5},
    {"late_sends", gain_in_a_handshake("waits"), 0, 1},
    {"send_needs_gid", refusals_without_a_gid("refused"), 0, 1, true},
    {"id_mapping", gain_in_a_handshake("mappings"), 0, 1},
    {"slow_create_ah", waits_to_create_an_ah, 0, 1},
    {"slow_destroy_ah", waits_to_destroy_an_ah, 0, 1},
    {"few_ahs", room_for_ahs, many_ahs, 512},
    {"strict_ah", takes_an_unknown_rate, 1, 0},
    {"ah_needs_gid", refusals_without_a_gid("ahs_refused"), 0, 1, true},
    {"both_versions", roce_versions, roce_v2, roce_v1 | roce_v2},
    {"only_v1", roce_versions, roce_v2, roce_v1},
    {"few_gids", gid_table_size, 128, 16},
    {"no_ack_delay", ack_delay, 15, 0},
    {"grh_required", drops_without_a_grh, 0, 1},
    {"omni_path", is_omni_path, 0, 1},
    {"dead_removal", tells_the_peer_of_a_removal, 1, 0},
    {"down_removal", first_event_of_a_removal, softib::device_fatal, softib::port_error},
};

class Habit : public GuestTest, public testing::WithParamInterface<Sign> {
protected:
    void SetUp() override {
        if (swaps_) {
            load_stack(Stack::stock);
        }
    }

    void TearDown() override {
        if (swaps_) {
            load_stack(Stack::hawser);
        }
    }

private:
    bool swaps_ = GetParam().needs_stock && on_hawser();
};

TEST_P(Habit, Shows) {
    const Sign& sign = GetParam();
    EXPECT_EQ(sign.read({}), sign.without);
    EXPECT_EQ(sign.read({sign.habit}), sign.with);
}

INSTANTIATE_TEST_SUITE_P(, Habit, testing::ValuesIn(signs), testing::PrintToStringParamName());

TEST(Drivers, BetweenThemHaveJustTheHabitsThatShow) {
    Habits shown;
    for (const Sign& sign : signs) {
        shown.insert(sign.habit);
    }
    Habits had;
    for (const auto* drivers : {&softib::roce_drivers(), &softib::infiniband_drivers()}) {
        for (const auto& [name, habits] : *drivers) {
            had.insert(habits.begin(), habits.end());
        }
    }
    EXPECT_EQ(had, shown);
}

} // namespace
} // namespace hawser::habits
