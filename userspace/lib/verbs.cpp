// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/verbs.h"

#include <algorithm>

#include "lib/error.h"
#include "lib/fd.h"

namespace hawser::cm {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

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

ibv_wc successful_completion(const CompletionQueue& queue, const std::string& what) {
    const std::optional<ibv_wc> completion = queue.wait();
    if (!completion) {
        throw std::runtime_error(what + " did not complete");
    }
    if (completion->status != IBV_WC_SUCCESS) {
        throw std::runtime_error(what + " failed: " + ibv_wc_status_str(completion->status));
    }
    return *completion;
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

std::optional<ibv_wc> CompletionQueue::wait(milliseconds timeout) const {
    const auto deadline = steady_clock::now() + scaled(timeout);
    do {
        arm();
        if (auto completion = poll()) {
            return completion;
        }
    } while (wait_readable(fd(), std::chrono::ceil<milliseconds>(deadline - steady_clock::now())));
    return poll();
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

Messenger::Messenger(const Id& id, size_t longest_message)
    : sends_(id->verbs, 1), receives_(id->verbs, 1), outgoing_(id->pd, longest_message),
      incoming_(id->pd, longest_message), qp_(id, sends_, receives_, 1) {
    qp_.post_receive(incoming_.bytes(), incoming_.key());
}

void Messenger::send(std::string_view message) {
    if (message.size() > outgoing_.bytes().size()) {
        throw_errno("send", EMSGSIZE);
    }
    std::copy(message.begin(), message.end(), outgoing_.bytes().begin());
    qp_.post_send(outgoing_.bytes().first(message.size()), outgoing_.key());
    successful_completion(sends_, "a send");
}

std::string Messenger::receive() {
    const ibv_wc completion = successful_completion(receives_, "a receive");
    std::string message(incoming_.bytes().data(), completion.byte_len);
    qp_.post_receive(incoming_.bytes(), incoming_.key());
    return message;
}

} // namespace hawser::cm
