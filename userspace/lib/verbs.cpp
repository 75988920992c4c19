// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/verbs.h"

#include "lib/error.h"
#include "lib/fd.h"

namespace hawser::cm {
namespace {

ibv_context* bound(ibv_context* device) {
    if (device == nullptr) {
        throw_errno("use an id that has no device", EINVAL);
    }
    return device;
}

rdma_cm_id* create_qp(const Id& id, ibv_cq* sends, ibv_cq* receives, uint32_t depth) {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = sends;
    attributes.recv_cq = receives;
    attributes.cap = {depth, depth, 1, 1, 0};
    attributes.qp_type = id->qp_type;
    attributes.sq_sig_all = 1;
    check(rdma_create_qp(id.get(), nullptr, &attributes), "rdma_create_qp");
    return id.get();
}

ibv_sge segment(std::span<const char> bytes, uint32_t key) {
    return {reinterpret_cast<uintptr_t>(bytes.data()), static_cast<uint32_t>(bytes.size()), key};
}

} // namespace

CompletionQueue::CompletionQueue(ibv_context* device, int entries)
    : channel_(check(ibv_create_comp_channel(bound(device)), "ibv_create_comp_channel"),
               ibv_destroy_comp_channel),
      queue_(check(ibv_create_cq(device, entries, nullptr, channel_.get(), 0), "ibv_create_cq"),
             ibv_destroy_cq) {
    set_nonblocking(fd());
}

void CompletionQueue::arm() const {
    ibv_cq* queue = nullptr;
    void* context = nullptr;
    while (ibv_get_cq_event(channel_.get(), &queue, &context) == 0) {
        ibv_ack_cq_events(queue, 1);
    }
    require(ibv_req_notify_cq(get(), 0), "ibv_req_notify_cq");
}

std::optional<ibv_wc> CompletionQueue::poll() const {
    ibv_wc completion{};
    if (check(ibv_poll_cq(get(), 1, &completion), "ibv_poll_cq") == 0) {
        return std::nullopt;
    }
    return completion;
}

Buffer::Buffer(ibv_pd* domain, size_t size)
    : bytes_(size),
      region_(check(ibv_reg_mr(domain, bytes_.data(), size, IBV_ACCESS_LOCAL_WRITE), "ibv_reg_mr"),
              ibv_dereg_mr) {}

QueuePair::QueuePair(const Id& id, const CompletionQueue& sends, const CompletionQueue& receives,
                     uint32_t depth)
    : id_(create_qp(id, sends.get(), receives.get(), depth), rdma_destroy_qp) {}

void QueuePair::post_send(std::span<const char> bytes, uint32_t key, uint64_t tag) const {
    ibv_sge source = segment(bytes, key);
    ibv_send_wr request{};
    request.wr_id = tag;
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    ibv_send_wr* refused = nullptr;
    require(ibv_post_send(get(), &request, &refused), "ibv_post_send");
}

void QueuePair::post_receive(std::span<char> bytes, uint32_t key, uint64_t tag) const {
    ibv_sge target = segment(bytes, key);
    ibv_recv_wr request{tag, nullptr, &target, 1};
    ibv_recv_wr* refused = nullptr;
    require(ibv_post_recv(get(), &request, &refused), "ibv_post_recv");
}

} // namespace hawser::cm
