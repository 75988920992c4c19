// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The kernel's own address is deleted under its connections, and comes back.
#include <set>

#include "lib/command.h"
#include "lib/wait.h"
#include "support/dialogue.h"
#include "support/softib_habits.h"

namespace hawser::peer {
namespace {

class LostAddress : public GuestTest {
protected:
    // More than four windows.
    static constexpr size_t many = 400;

    LostAddress() {
        resend_early();
        // The peer reads only afterwards, so the link must hold every DREQ and its resends.
        check_command({"ip", "link", "set", "tap_lost", "txqueuelen", std::to_string(8 * many)});
    }

    // The index of the address's GID for the version of RoCE in use, if it has one.
    std::optional<int> gid_index() const {
        const std::string port = "/sys/class/infiniband/rxe_lost/ports/1/";
        const char* type = softib::chosen_habit("only_v1") ? "IB/RoCE v1\n" : "RoCE v2\n";
        for (int index = 0; index < 16; ++index) {
            const auto gid = try_read_file(port + "gids/" + std::to_string(index));
            if (gid && gid->ends_with("ffff:c633:6401\n") &&
                try_read_file(port + "gid_attrs/types/" + std::to_string(index)) == type) {
                return index;
            }
        }
        return {};
    }

    void delete_address() const {
        check_command({"ip", "address", "delete", host_ip + "/24", "dev", "tap_lost"});
        ASSERT_TRUE(wait_until([&] { return !gid_index(); }));
    }

    void add_address() const {
        check_command({"ip", "address", "add", host_ip + "/24", "dev", "tap_lost"});
        link.set_neighbour(peer.endpoint());
        ASSERT_TRUE(wait_until([&] { return gid_index().has_value(); }));
    }

    // The next message of that kind. Others are resends.
    Message next(Kind kind) {
        for (;;) {
            const Message message = peer.receive(scaled(default_timeout)).value();
            if (message.kind() == kind) {
                return message;
            }
        }
    }

    void drop_messages() {
        while (peer.receive({})) {
        }
    }

    // Takes a request from the peer, and completes the handshake.
    ucm::Id establish(Exchange remote) {
        peer.send(remote.req(service_id(ucm::RDMA_PS_TCP, listener.source().port())));
        ucm::Id id = ucm::Id::adopt(channel, ucm::expect(channel, EventType::connect_request).id);
        ucm::check(id.accept(ucm::conn_param(ucm::fresh_qpn()), 2));
        for (Message rep = next(Kind::rep); remote.learn(rep)[remote_id] != remote.id;) {
            rep = next(Kind::rep);
        }
        peer.send(remote.rtu());
        ucm::expect(channel, EventType::established);
        return id;
    }

    std::vector<ucm::Id> establish(size_t count) {
        std::vector<ucm::Id> ids;
        while (ids.size() < count) {
            ids.push_back(establish(Exchange(peer)));
        }
        return ids;
    }

    // How many connections the peer has had a DREQ for.
    size_t told() {
        std::set<uint64_t> ids;
        while (const auto message = peer.receive({})) {
            if (message->kind() == Kind::dreq) {
                ids.insert((*message)[remote_id]);
            }
        }
        return ids.size();
    }

    static int64_t unsent() { return counters("ib_cm").at("tx_failed"); }

    const std::string host_ip = "198.51.100.1";
    Link link{"rxe_lost", "tap_lost", host_ip};
    Peer peer{link, "198.51.100.2"};
    ucm::Channel channel;
    ucm::Id listener = ucm::listening(channel, ucm::Address(host_ip, ucm::fresh_port()));
};

// rxe stops receiving for good once it is given such a message. This connection has no flow label,
// so ib_core would make a handle for it without complaint, and the test does not depend on time.
HAWSER_ONLY_TEST_F(LostAddress, AMessageFromThereIsDroppedAndThePortCarriesOn, "send-error") {
    const ucm::Id stranded = establish(Exchange(peer));
    delete_address();
    const int64_t before = unsent();
    ucm::check(stranded.disconnect());
    EXPECT_GT(unsent(), before);

    add_address();
    EXPECT_NO_THROW(establish(Exchange(peer)));
}

HAWSER_ONLY_TEST_F(LostAddress, AConnectGoesOnOnceItIsBack, "source-returns") {
    const ucm::Id id = ucm::routed(channel, ucm::Address(peer.ip(), 7471));
    ucm::check(id.connect(ucm::conn_param(ucm::fresh_qpn())));
    Exchange remote(peer);
    const Message req = remote.learn(next(Kind::req));
    peer.send(remote.mra(about_req, 18));

    for (int flap = 0; flap < 2; ++flap) {
        delete_address();
        drop_messages();
        add_address();
        EXPECT_EQ(next(Kind::req), req);
        peer.send(remote.mra(about_req, 18));
    }
    peer.send(remote.rep());
    ucm::expect(channel, EventType::connect_response);
    for (int flap = 0; flap < 3; ++flap) {
        EXPECT_EQ(id.qp_attr(ucm::qp_rtr).value().ah_attr.grh.sgid_index, gid_index());
        delete_address();
        add_address();
    }
    ucm::check(id.establish());
    next(Kind::rtu);
}

// The id is bound to a GID entry that no longer exists, so nothing could ever be sent.
TEST_F(LostAddress, AConnectFromThereFailsAtOnce) {
    const ucm::Id id = ucm::routed(channel, ucm::Address(peer.ip(), 7471));
    delete_address();
    EXPECT_NE(id.connect(ucm::conn_param(ucm::fresh_qpn())), 0);
}

TEST_F(LostAddress, ThePeerHearsOfEachIdThatWasDestroyedBefore) {
    establish(many);
    delete_address();
    EXPECT_EQ(told(), many);
}

HAWSER_ONLY_TEST_F(LostAddress, AndOfEachThatWasDisconnected, "pacing") {
    const std::vector<ucm::Id> ids = establish(many);
    for (const ucm::Id& id : ids) {
        ucm::check(id.disconnect());
    }
    delete_address();
    EXPECT_EQ(told(), many);
}

// ib_core frees an entry in a worker, so its index is not free at once. But no number of tries
// helps while a closing id holds it, which with this peer's interval is for longer than they take.
class GidIndex : public LostAddress {
protected:
    void expect_the_same_again() const {
        std::optional<int> index;
        for (int attempt = 0; attempt < 5 && index != original; ++attempt) {
            if (attempt > 0) {
                delete_address();
            }
            add_address();
            index = gid_index();
        }
        EXPECT_EQ(index, original);
    }

    std::vector<ucm::Id> ids = establish(4);
    const std::optional<int> original = gid_index();
};

TEST_F(GidIndex, IsKeptIfTheJobEndsFirst) {
    ids.clear();
    listener = {};
    delete_address();
    expect_the_same_again();
}

// Linux would send the DREQs, and kill the port.
HAWSER_ONLY_TEST_F(GidIndex, IsKeptIfTheJobEndsWhileTheAddressIsAway, "send-error") {
    delete_address();
    ids.clear();
    listener = {};
    expect_the_same_again();
}

} // namespace
} // namespace hawser::peer
