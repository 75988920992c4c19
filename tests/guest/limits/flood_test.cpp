// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Requests that are never completed, and malformed messages, against the default limits.
// $HAWSER_FLOOD is how many of each there are.
#include <fmt/core.h>

#include <cstdlib>

#include "limits/fixture.h"
#include "support/machine.h"

namespace hawser::peer {
namespace {

// Kernel memory that cannot be reclaimed: all that the connection managers allocate is in it.
int64_t slab_kib() {
    const std::string text = read_file("/proc/meminfo");
    const std::string key = "SUnreclaim:";
    return std::stoll(text.substr(text.find(key) + key.size()));
}

class Flood : public Limits {
protected:
    // Calls `send` with the size of each burst, and notes the peaks in between.
    void in_bursts(const char* what, const std::function<void(int)>& send) {
        constexpr int burst = 250;
        const auto began = std::chrono::steady_clock::now();
        for (int left = size; left > 0; left -= burst) {
            send(std::min(left, burst));
            collect(flooder);
            peak_ids = std::max(peak_ids, object_counts().at("ib_cm/id"));
            peak_kib = std::max(peak_kib, slab_kib());
        }
        const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
        fmt::print("{} {}: {:.0f} s; peak {} ids, kernel memory {} MiB (from {} MiB)\n", size, what,
                   took.count(), peak_ids, peak_kib / 1024, first_kib / 1024);
    }

    void send_malformed(int count) {
        const Exchange remote(flooder);
        const Message req = remote.req(service);
        const std::array<std::pair<Message, size_t>, 5> kinds = {{
            {req, 200},
            {req.with(header::attribute, 0x0f), mad_size},
            {req.with(req::mtu, 0), mad_size},
            {req.with(req::transport, 2), mad_size},
            {remote.rej(about_req).with(rej::info_length, 127), mad_size},
        }};
        for (int sent = 0; sent < count; ++sent) {
            const auto& [message, length] = kinds.at(sent % kinds.size());
            flooder.send(message, length);
        }
        settle();
    }

    // An ordinary server: it accepts every request, and destroys an id that has failed.
    void serve() {
        for (auto event = server.get_event(); event.error != EAGAIN; event = server.get_event()) {
            ucm::Id id = ucm::Id::adopt(server, event.value().id);
            if (event.body.type() == EventType::connect_request) {
                ucm::check(id.accept(ucm::conn_param(ucm::fresh_qpn())), "ACCEPT");
                id.release();
                ++accepted;
            }
        }
    }

    const int size = static_cast<int>(number_setting("HAWSER_FLOOD", 2000, 1));
    Peer flooder{link(), fresh_ip()};
    const ucm::Channel server;
    int64_t accepted = 0;
    const int64_t first_kib = slab_kib();
    int64_t peak_kib = 0;
    int64_t peak_ids = 0;
};

LIMIT_TEST_F(Flood, LeavesMemoryBoundedOldConnectionsAliveAndRoomForANewClient) {
    constexpr int backlog = 1024;
    const ucm::Channel never_read;
    const ucm::Id deaf = ucm::listening(never_read, fresh_address());
    const ucm::Id eager = ucm::listening(server, fresh_address());
    const uint64_t deaf_service = service_of(deaf);
    const uint64_t eager_service = service_of(eager);
    const Connection passive = reach(State::passive_established);
    const Connection active = reach(State::active_established);
    const int64_t ids_before = object_counts().at("ib_cm/id");
    const uint64_t requests_before = counter("cm_rx_msgs", Kind::req);
    const Gain backlog_full("ib_cm", "rx_backlog_full");
    const Gain port_full("ib_cm", "rx_pending_full");
    const Gain evicted("ib_cm", "rx_ousted");
    const Gain malformed("ib_cm", "rx_malformed");
    KernelLog log;
    resend_early();

    in_bursts("requests to a listener that never reads",
              [&](int count) { send_requests(flooder, deaf_service, count); });
    const int64_t unread = std::min(size, backlog);
    EXPECT_EQ(backlog_full(), size - unread);
    EXPECT_EQ(peak_ids, ids_before + unread);

    in_bursts("requests that are accepted and get no RTU", [&](int count) {
        send_requests(flooder, eager_service, count);
        serve();
    });
    in_bursts("malformed messages", [&](int count) { send_malformed(count); });
    fmt::print("accepted {}, dropped for a full port {}, evicted {}\n", accepted, port_full(),
               evicted());

    // Every message has reached ib_cm, and is accounted for.
    EXPECT_EQ(counter("cm_rx_msgs", Kind::req) - requests_before, 2U * size);
    EXPECT_EQ(accepted + port_full(), size);
    EXPECT_EQ(malformed(), size);
    const int64_t most = parameter_value("ib_cm", "max_pending") + backlog;
    EXPECT_LE(peak_ids, ids_before + most);
    EXPECT_LE(peak_kib - first_kib, 6 * most);
    // An emulated guest may have a word to say about its clock, but none for each message.
    EXPECT_LT(log.read().size(), 20U);

    // A new client gets through to the flooded listener with its first REQ.
    resend_as_linux();
    Exchange client(peer);
    deliver(peer, client.req(eager_service));
    serve();
    client.learn(peer.expect(Kind::rep));
    peer.send(client.rtu());
    ucm::expect(server, EventType::established);
    peer.send(client.dreq());
    ucm::expect(server, EventType::disconnected);

    EXPECT_TRUE(silence());
    peer.send(passive.remote.dreq());
    EXPECT_EQ(expect_event(EventType::disconnected).id, passive.local.handle());
    ucm::check(active.local.disconnect());
    EXPECT_EQ(peer.expect(Kind::dreq)[remote_id], active.remote.id);
    peer.send(active.remote.drep());
    EXPECT_EQ(expect_event(EventType::disconnected).id, active.local.handle());
}

} // namespace
} // namespace hawser::peer
