// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The software device itself: its commands, its removal, and what its switch does to packets.
#include "support/ipoib.h"
#include "support/softib_verbs.h"

namespace hawser::ucm {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;

using Device = Subnet;

TEST_F(Device, ABadCommandIsRefusedAndChangesNothing) {
    const std::vector<std::pair<std::string, int>> commands{
        {"\n", EINVAL},
        {"explode", EINVAL},
        {"down left 1\0"s, EINVAL},
        {"down left 1" + std::string(256, ' '), E2BIG},
        {"add left 1", EEXIST},
        {"add rxe0 1", EEXIST},
        {"add third", EINVAL},
        {"add third 0", ERANGE},
        {"add third 5", ERANGE},
        {"add third%d 1", EINVAL},
        {"add " + std::string(32, 'x') + " 1", ENAMETOOLONG},
        {"add third 1 sulking", EINVAL},
        {"add third 1 bare_length", EOPNOTSUPP},
        {"add third 1 omni_path grh_required", EOPNOTSUPP},
        {"roce third", EINVAL},
        {"roce third nowhere", ENODEV},
        {"roce third lo", EPFNOSUPPORT},
        {"roce third hw0 omni_path", EOPNOTSUPP},
        {"roce third hw0 bare_length frame_length", EOPNOTSUPP},
        {"roce third hw0 only_v1 both_versions", EOPNOTSUPP},
        {"roce left hw0", EEXIST},
        {"remove rxe0", ENODEV},
        {"remove left 1", E2BIG},
        {"down left 0", ERANGE},
        {"down left 2", ERANGE},
        {"down left one", EINVAL},
        {"pkeys left 1", EINVAL},
        {"pkeys left 1 0x8001 0x8000", ERANGE},
        {"pkeys left 1 0x18001", ERANGE},
        {"pkeys left 1 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17", E2BIG},
        {"migrate left 1", ENOENT},
        {"impair 1 100 101 0 0", ERANGE},
        {"impair 1 100 0 50 0", ERANGE},
        {"lose 0xf 1", ERANGE},
        {"lose 0x1b 1", ERANGE},
        {"sa sulk", EINVAL},
        {"sa silent 60001", ERANGE},
    };
    const auto devices = list_directory("/sys/class/infiniband");
    for (const auto& [line, error] : commands) {
        EXPECT_EQ(softib::try_command(line), error) << printable(line);
    }

    EXPECT_EQ(list_directory("/sys/class/infiniband"), devices);
    EXPECT_EQ(left.port().pkeys(), std::vector{softib::default_pkey});
    const Id listener = listening(server, service());
    handshake(routed_client(), server);
    EXPECT_EQ(fabric.count("dropped"), 0);
}

TEST_F(Device, AnInjectedMadNeedsItsFullLengthAndALivePort) {
    const auto inject = [&](uint16_t dlid, size_t length) {
        try {
            fabric.inject(right.port().lid(), dlid, std::vector<uint8_t>(length));
        } catch (const std::system_error& error) {
            return error.code().value();
        }
        return 0;
    };
    const uint16_t lid = left.port().lid();
    const int64_t before = fabric.count("delivered");
    EXPECT_EQ(inject(lid, 255), EINVAL);
    EXPECT_EQ(inject(lid, 257), EINVAL);
    for (const uint16_t nowhere : {0, 1, 0x4000, 0xc000, 0xffff}) {
        EXPECT_EQ(inject(nowhere, 256), EHOSTUNREACH) << nowhere;
    }
    EXPECT_EQ(inject(lid, 256), 0);
    EXPECT_GT(fabric.count("delivered"), before);
}

TEST_F(Device, RemovalDoesNotWaitForAProcessThatHoldsTheUverbsFile) {
    const softib::Verbs verbs(left);
    const softib::Qp qp(verbs);
    const Id listener = listening(server, service());
    const Id active = routed_client();
    const Id passive = handshake(active, server);
    const auto attributes = active.qp_attr(qp_init).value();
    check(qp.modify(attributes));

    // This thread is the one that would have to close the file.
    left.remove();
    EXPECT_FALSE(left.present());
    EXPECT_EQ(verbs.wait_event(scaled(default_timeout)), softib::device_fatal);
    EXPECT_EQ(qp.modify(attributes), EIO);
    expect(client, EventType::device_removal);
    expect(server, EventType::disconnected);

    left.add();
    handshake(routed_client(), server);
    EXPECT_EQ(qp.modify(attributes), EIO);
}

using Switch = IpoibSubnet;

TEST_F(Switch, TheSeedDecidesWhichPacketsAreLostRepeatedAndLate) {
    constexpr int packets = 24;
    const Host from(left.port(), "198.51.100.1");
    const Host to(right.port(), "198.51.100.2");
    await_count("sa_members", 2 * groups_of_a_host);
    const Fd sender = from.udp_socket();
    const Fd receiver = to.udp_socket(port);

    // The copies that arrive of each packet, and how many were late. Broadcasts need no ARP.
    const auto outcome = [&](uint32_t seed) {
        const Counts before = fabric.counters();
        const auto more = [&](const char* name) { return fabric.count(name) - before.at(name); };
        fabric.impair({seed, 25, 25, 25, 20ms});
        for (int i = 0; i < packets; ++i) {
            send_datagram(sender, hawser::Address("198.51.100.255", port), std::to_string(i));
        }
        EXPECT_TRUE(wait_until([&] { return more("sent") - more("sa_requests") == packets; }));

        std::vector<int> copies(packets);
        for (int64_t due = packets - more("dropped") + more("duplicated"); due > 0; --due) {
            ++copies.at(std::stoul(receive_datagram(receiver)));
        }
        EXPECT_EQ(fabric.count("in_flight"), 0);
        EXPECT_EQ(std::ranges::count(copies, 0), more("dropped"));
        EXPECT_EQ(std::ranges::count(copies, 2), more("duplicated"));
        return std::pair(copies, more("delayed"));
    };

    const auto first = outcome(8);
    for (const int copies : {0, 1, 2}) {
        EXPECT_GT(std::ranges::count(first.first, copies), 0) << copies;
    }
    EXPECT_GT(first.second, 0);
    EXPECT_NE(outcome(9), first);
    EXPECT_EQ(outcome(8), first);
}

} // namespace
} // namespace hawser::ucm
