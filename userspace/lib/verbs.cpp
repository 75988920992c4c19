// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "lib/verbs.h"

#include "lib/error.h"
#include "lib/fd.h"

// libibverbs exports this for connection managers, in a header that is not installed.
extern "C" void ibv_copy_qp_attr_from_kern(ibv_qp_attr* to, ib_uverbs_qp_attr* from);

namespace hawser::cm {
namespace {

ibv_context* bound(ibv_context* device) {
    if (device == nullptr) {
        throw_errno("use an id that has no device", EINVAL);
    }
    return device;
}

// A provider can fail without setting errno, which would then hold some older error.
template <typename Create> auto* created(std::string_view what, Create create) {
    errno = 0;
    auto* object = create();
    if (object == nullptr && errno == 0) {
        throw_errno(std::string(what) + " failed in the provider, which gave no reason", EIO);
    }
    return check(object, what);
}

ibv_context* open_device(const std::string& name) {
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(
        check(ibv_get_device_list(nullptr), "ibv_get_device_list"), ibv_free_device_list);
    for (ibv_device** device = devices.get(); *device != nullptr; device++) {
        if (name == ibv_get_device_name(*device)) {
            return check(ibv_open_device(*device), "open device " + name);
        }
    }
    throw_errno("open device " + name, ENODEV);
}

ibv_qp_init_attr qp_shape(ibv_qp_type type, const CompletionQueue& queue, uint32_t depth) {
    ibv_qp_init_attr attributes{};
    attributes.send_cq = attributes.recv_cq = queue.get();
    attributes.cap = {depth, depth, 1, 1, 0};
    attributes.qp_type = type;
    attributes.sq_sig_all = 1;
    return attributes;
}

ibv_sge segment(std::span<const char> bytes, uint32_t key) {
    return {reinterpret_cast<uintptr_t>(bytes.data()), static_cast<uint32_t>(bytes.size()), key};
}

} // namespace

Domain::Domain(const std::string& device)
    : device_(open_device(device), ibv_close_device),
      domain_(created("ibv_alloc_pd", [&] { return ibv_alloc_pd(device_.get()); }),
              ibv_dealloc_pd) {}

CompletionQueue::CompletionQueue(ibv_context* device, int entries)
    : channel_(check(ibv_create_comp_channel(bound(device)), "ibv_create_comp_channel"),
               ibv_destroy_comp_channel),
      queue_(created("ibv_create_cq",
                     [&] { return ibv_create_cq(device, entries, nullptr, channel_.get(), 0); }),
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
      region_(
          created("ibv_reg_mr",
                  [&] { return ibv_reg_mr(domain, bytes_.data(), size, IBV_ACCESS_LOCAL_WRITE); }),
          ibv_dereg_mr) {}

QueuePair::QueuePair(const Id& id, const CompletionQueue& queue, uint32_t depth) {
    ibv_qp_init_attr shape = qp_shape(id->qp_type, queue, depth);
    created("rdma_create_qp",
            [&] { return rdma_create_qp(id.get(), nullptr, &shape) == 0 ? id->qp : nullptr; });
    qp_ = {id->qp, [owner = id.get()](ibv_qp*) { rdma_destroy_qp(owner); }};
}

QueuePair::QueuePair(ibv_pd* domain, const CompletionQueue& queue, uint32_t depth) {
    ibv_qp_init_attr shape = qp_shape(IBV_QPT_RC, queue, depth);
    qp_ = {created("ibv_create_qp", [&] { return ibv_create_qp(domain, &shape); }), ibv_destroy_qp};
}

int QueuePair::modify(const ib_uverbs_qp_attr& attributes) const {
    ib_uverbs_qp_attr source = attributes;
    ibv_qp_attr converted{};
    ibv_copy_qp_attr_from_kern(&converted, &source);
    converted.qp_state = static_cast<ibv_qp_state>(source.qp_state);
    return ibv_modify_qp(qp_.get(), &converted, static_cast<int>(source.qp_attr_mask));
}

void QueuePair::post(ibv_send_wr& request) const {
    ibv_send_wr* refused = nullptr;
    require(ibv_post_send(qp_.get(), &request, &refused), "ibv_post_send");
}

void QueuePair::post_send(std::span<const char> bytes, uint32_t key, uint64_t tag) const {
    ibv_sge source = segment(bytes, key);
    ibv_send_wr request{};
    request.wr_id = tag;
    request.sg_list = &source;
    request.num_sge = 1;
    request.opcode = IBV_WR_SEND;
    post(request);
}

void QueuePair::post_receive(std::span<char> bytes, uint32_t key, uint64_t tag) const {
    ibv_sge target = segment(bytes, key);
    ibv_recv_wr request{tag, nullptr, &target, 1};
    ibv_recv_wr* refused = nullptr;
    require(ibv_post_recv(qp_.get(), &request, &refused), "ibv_post_recv");
}

void QueuePair::post_empty_write(uint64_t tag) const {
    ibv_send_wr request{};
    request.wr_id = tag;
    request.opcode = IBV_WR_RDMA_WRITE;
    post(request);
}

} // namespace hawser::cm
