// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/transfers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "lib/error.h"
#include "lib/fd.h"
#include "lib/verbs.h"
#include "tools/stress/random.h"

namespace hawser::stress {
namespace {

enum class Verb : uint8_t { send, write, read, datagram };

constexpr size_t largest_transfer = 1 << 20;
constexpr size_t margin = 128; // On each side of the data. It must stay as it was.
constexpr size_t grh_size = sizeof(ibv_grh);
constexpr uint32_t datagram_qkey = 0x68617773;
constexpr uint32_t transfer_depth = 2;

// Registered memory that a peer may read and write.
class Window {
public:
    explicit Window(ibv_pd* domain)
        : bytes_(largest_transfer + 3 * margin),
          region_(check(ibv_reg_mr(domain, bytes_.data(), bytes_.size(),
                                   IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
                                       IBV_ACCESS_REMOTE_READ),
                        "ibv_reg_mr"),
                  ibv_dereg_mr) {}

    // Fills the part that a transfer of `length` can touch, and returns it.
    std::span<char> scramble(size_t length, Random& random) {
        const std::span<char> part = std::span(bytes_).first(length + 3 * margin);
        for (size_t at = 0; at < part.size(); at += sizeof(uint64_t)) {
            const uint64_t word = random.next();
            std::memcpy(&part[at], &word, std::min(sizeof(word), part.size() - at));
        }
        return part;
    }

    ibv_sge segment(size_t offset, size_t length) const {
        return {reinterpret_cast<uintptr_t>(&bytes_[offset]), static_cast<uint32_t>(length),
                region_->lkey};
    }
    uint32_t remote_key() const { return region_->rkey; }

private:
    std::vector<char> bytes_;
    std::unique_ptr<ibv_mr, int (*)(ibv_mr*)> region_;
};

class Loopback {
public:
    Loopback(const Planner& planner, std::chrono::milliseconds patience);

    // Returns the longest datagram.
    size_t open_datagrams();

    void transfer(Verb verb, size_t length);

    // A QP that cannot be destroyed is the sign of a leaked reference.
    void destroy_qps();

private:
    using Qp = std::unique_ptr<ibv_qp, int (*)(ibv_qp*)>;

    ibv_qp_init_attr shape(ibv_qp_type type) const;
    Qp create_qp(const cm::Id& id) const;
    cm::Event expect(rdma_cm_event_type type);
    void post(Verb verb, ibv_sge from, ibv_sge to);
    std::optional<uint32_t> complete(int count);
    [[noreturn]] void fail(std::string_view what) const;

    const std::chrono::milliseconds patience_;
    Random random_;
    std::string doing_ = "the connection for RDMA transfers";

    // In the reverse of the order in which they must go.
    cm::Channel channel_;
    cm::Id listener_{channel_};
    cm::Id client_{channel_};
    std::optional<cm::Id> server_;
    std::optional<cm::CompletionQueue> queue_;
    std::optional<Window> source_;
    std::optional<Window> sink_;
    std::unique_ptr<ibv_ah, int (*)(ibv_ah*)> way_back_{nullptr, ibv_destroy_ah};
    Qp client_qp_{nullptr, ibv_destroy_qp};
    Qp server_qp_{nullptr, ibv_destroy_qp};
    Qp datagram_qp_{nullptr, ibv_destroy_qp};
};

Loopback::Loopback(const Planner& planner, std::chrono::milliseconds patience)
    : patience_(patience), random_{planner.seed, planner.cycle} {
    const Address address = layout().target_address().with_port(transfer_port);
    cm::require(listener_.bind(address), "bind " + address.to_string());
    cm::require(listener_.listen(), "listen on " + address.to_string());
    queue_.emplace(listener_->verbs, 6 * transfer_depth);
    source_.emplace(listener_->pd);
    sink_.emplace(listener_->pd);

    cm::require(client_.resolve_addr(address, address.with_port(0)), "rdma_resolve_addr");
    expect(RDMA_CM_EVENT_ADDR_RESOLVED);
    cm::require(client_.resolve_route(), "rdma_resolve_route");
    expect(RDMA_CM_EVENT_ROUTE_RESOLVED);

    rdma_conn_param terms{};
    terms.responder_resources = terms.initiator_depth = 1;
    terms.retry_count = terms.rnr_retry_count = 7;
    client_qp_ = create_qp(client_);
    check(rdma_connect(client_.get(), &terms), "rdma_connect");
    server_ = cm::Id::adopt(expect(RDMA_CM_EVENT_CONNECT_REQUEST).id);
    server_qp_ = create_qp(*server_);
    check(rdma_accept(server_->get(), &terms), "rdma_accept");
    expect(RDMA_CM_EVENT_ESTABLISHED);
    expect(RDMA_CM_EVENT_ESTABLISHED);
}

void Loopback::fail(std::string_view what) const {
    throw Violation(fmt::format("{} on {} {}", doing_, layout().target, what));
}

ibv_qp_init_attr Loopback::shape(ibv_qp_type type) const {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = queue_->get();
    attributes.cap = {transfer_depth, transfer_depth, 1, 1, 0};
    attributes.qp_type = type;
    attributes.sq_sig_all = 1;
    return attributes;
}

Loopback::Qp Loopback::create_qp(const cm::Id& id) const {
    ibv_qp_init_attr attributes = shape(IBV_QPT_RC);
    check(rdma_create_qp(id.get(), nullptr, &attributes), "rdma_create_qp");
    return {id->qp, ibv_destroy_qp};
}

cm::Event Loopback::expect(rdma_cm_event_type type) {
    std::optional<cm::Event> event;
    while (!(event = channel_.get_event())) {
        if (!wait_readable(channel_.fd(), patience_)) {
            fail(fmt::format("got no {}", cm::event_name(type)));
        }
    }
    if (event->type != type) {
        fail(fmt::format("got {}({}) in place of {}", cm::event_name(event->type), event->status,
                         cm::event_name(type)));
    }
    return *event;
}

// The connection's path leads back to this port, so it serves for datagrams too.
size_t Loopback::open_datagrams() {
    const auto attributes_for = [&](ibv_qp_state state) {
        ibv_qp_attr attributes{};
        attributes.qp_state = state;
        int mask = 0;
        check(rdma_init_qp_attr(client_.get(), &attributes, &mask), "rdma_init_qp_attr");
        return attributes;
    };
    ibv_qp_attr path = attributes_for(IBV_QPS_RTR);
    way_back_.reset(check(ibv_create_ah(client_->pd, &path.ah_attr), "ibv_create_ah"));

    ibv_qp_init_attr datagram = shape(IBV_QPT_UD);
    datagram_qp_.reset(check(ibv_create_qp(client_->pd, &datagram), "create a UD QP"));
    ibv_qp_attr attributes = attributes_for(IBV_QPS_INIT);
    attributes.qkey = datagram_qkey;
    const auto move_to = [&](ibv_qp_state state, int mask) {
        attributes.qp_state = state;
        cm::require(ibv_modify_qp(datagram_qp_.get(), &attributes, IBV_QP_STATE | mask),
                    "modify a UD QP");
    };
    move_to(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    move_to(IBV_QPS_RTR, 0);
    move_to(IBV_QPS_RTS, IBV_QP_SQ_PSN);
    return size_t{128} << path.path_mtu;
}

// Returns the length of what was received, if anything was.
std::optional<uint32_t> Loopback::complete(int count) {
    std::optional<uint32_t> received;
    while (count > 0) {
        queue_->arm();
        const std::optional<ibv_wc> completion = queue_->poll();
        if (!completion) {
            if (!wait_readable(queue_->fd(), patience_)) {
                fail("did not complete");
            }
            continue;
        }
        if (completion->status != IBV_WC_SUCCESS) {
            fail(fmt::format("failed: {}", ibv_wc_status_str(completion->status)));
        }
        if (completion->opcode == IBV_WC_RECV) {
            received = completion->byte_len;
        }
        count--;
    }
    return received;
}

// Returns once the data is in place.
void Loopback::post(Verb verb, ibv_sge from, ibv_sge to) {
    const bool datagram = verb == Verb::datagram;
    ibv_send_wr request{};
    request.opcode = IBV_WR_SEND;
    request.sg_list = &from;
    request.num_sge = 1;
    ibv_send_wr fence{};
    fence.opcode = IBV_WR_SEND;

    if (verb == Verb::write) {
        // Only a later message tells the responder that a write has landed.
        request.opcode = IBV_WR_RDMA_WRITE;
        request.wr.rdma = {to.addr, sink_->remote_key()};
        request.next = &fence;
    } else if (verb == Verb::read) {
        request.opcode = IBV_WR_RDMA_READ;
        request.wr.rdma = {from.addr, source_->remote_key()};
        request.sg_list = &to;
    } else if (datagram) {
        request.wr.ud = {way_back_.get(), datagram_qp_->qp_num, datagram_qkey};
        to.addr -= grh_size;
        to.length += grh_size;
    }
    if (verb != Verb::read) {
        ibv_recv_wr receive{0, nullptr, &to, 1};
        ibv_recv_wr* refused = nullptr;
        cm::require(ibv_post_recv((datagram ? datagram_qp_ : server_qp_).get(), &receive, &refused),
                    "post the receive of " + doing_);
    }
    ibv_send_wr* refused = nullptr;
    cm::require(ibv_post_send((datagram ? datagram_qp_ : client_qp_).get(), &request, &refused),
                "post " + doing_);

    const auto received = complete(verb == Verb::read ? 1 : verb == Verb::write ? 3 : 2);
    if ((verb == Verb::send || datagram) && received != to.length) {
        fail(fmt::format("was received with a length of {}, not {}", received.value_or(0),
                         to.length));
    }
}

void Loopback::transfer(Verb verb, size_t length) {
    constexpr std::array names = {"a SEND", "an RDMA WRITE", "an RDMA READ", "a UD SEND"};
    doing_ = fmt::format("{} of {} byte{}", names.at(static_cast<size_t>(verb)), length,
                         length == 1 ? "" : "s");
    const size_t from = margin + random_.below(margin);
    const size_t to = margin + random_.below(margin);
    const std::span<char> data = source_->scramble(length, random_).subspan(from, length);
    const std::span<char> sink = sink_->scramble(length, random_);
    sink[to] = static_cast<char>(~data.front());
    std::vector<char> expected(sink.begin(), sink.end());
    std::memcpy(&expected[to], data.data(), length);

    post(verb, source_->segment(from, length), sink_->segment(to, length));

    if (verb == Verb::datagram) {
        std::memcpy(&expected[to - grh_size], &sink[to - grh_size], grh_size);
    }
    if (std::memcmp(sink.data(), expected.data(), sink.size()) != 0) {
        const auto [got, wanted] = std::ranges::mismatch(sink, expected);
        fail(fmt::format("is corrupt: at offset {} is {:#04x}, not {:#04x}",
                         got - sink.begin() - static_cast<ptrdiff_t>(to),
                         static_cast<uint8_t>(*got), static_cast<uint8_t>(*wanted)));
    }
}

void Loopback::destroy_qps() {
    doing_ = "a QP";
    for (Qp* qp : {&datagram_qp_, &client_qp_, &server_qp_}) {
        if (const int error = *qp ? ibv_destroy_qp(qp->release()) : 0) {
            fail(fmt::format("cannot be destroyed: {}",
                             error == EBUSY ? "a reference on the QP has leaked"
                                            : std::generic_category().message(error)));
        }
    }
}

} // namespace

void check_transfers(const Planner& planner, Score& score, std::chrono::milliseconds patience) {
    Loopback loopback(planner, patience);
    Random random{planner.seed, planner.cycle, planner.worker};
    const auto transfer = [&](Verb verb, size_t length) {
        loopback.transfer(verb, length);
        score.transfers++;
        score.progress++;
    };
    for (const Verb verb : {Verb::send, Verb::write, Verb::read}) {
        transfer(verb, 1);
        for (const size_t limit : {256, 8192, 65536}) {
            transfer(verb, 1 + random.below(limit));
        }
        // A software device takes its time over these, so after the first cycle they take turns.
        if (planner.cycle == 1 || planner.cycle % 3 == static_cast<unsigned>(verb)) {
            transfer(verb, largest_transfer);
        }
    }
    if (!layout().iwarp) {
        const size_t longest = loopback.open_datagrams();
        for (const size_t length : {size_t{1}, 1 + random.below(longest), longest}) {
            transfer(Verb::datagram, length);
        }
    }
    loopback.destroy_qps();
}

} // namespace hawser::stress
