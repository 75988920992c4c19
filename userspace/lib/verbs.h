// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The verbs objects that carry data. Each must go before the id or domain that it was made on.
// Failures throw std::system_error.
#pragma once

#include <rdma/ib_user_verbs.h>

#include <functional>
#include <span>
#include <vector>

#include "lib/cm.h"

namespace hawser::cm {

// An open device and a protection domain on it, for QPs that librdmacm does not manage.
class Domain {
public:
    explicit Domain(const std::string& device);

    ibv_pd* get() const { return domain_.get(); }

private:
    std::unique_ptr<ibv_context, int (*)(ibv_context*)> device_;
    std::unique_ptr<ibv_pd, int (*)(ibv_pd*)> domain_;
};

// A completion queue with a file that can be polled.
class CompletionQueue {
public:
    CompletionQueue(ibv_context* device, int entries);

    ibv_cq* get() const { return queue_.get(); }
    int fd() const { return channel_->fd; }

    // Makes fd() unreadable until the next completion. Call poll() afterwards for earlier ones.
    void arm() const;

    std::optional<ibv_wc> poll() const;

private:
    std::unique_ptr<ibv_comp_channel, int (*)(ibv_comp_channel*)> channel_;
    std::unique_ptr<ibv_cq, int (*)(ibv_cq*)> queue_;
};

// Registered memory.
class Buffer {
public:
    Buffer(ibv_pd* domain, size_t size);

    std::span<char> bytes() { return bytes_; }
    uint32_t key() const { return region_->lkey; }

private:
    std::vector<char> bytes_;
    std::unique_ptr<ibv_mr, int (*)(ibv_mr*)> region_;
};

// A QP whose sends and receives complete on one queue, which must outlive it.
class QueuePair {
public:
    // The id's QP, whose state librdmacm manages.
    QueuePair(const Id& id, const CompletionQueue& queue, uint32_t depth);

    // An RC QP, whose state the owner manages.
    QueuePair(ibv_pd* domain, const CompletionQueue& queue, uint32_t depth);

    uint32_t number() const { return qp_->qp_num; }

    // Takes the reply of INIT_QP_ATTR. Returns 0 or the errno.
    [[nodiscard]] int modify(const ib_uverbs_qp_attr& attributes) const;

    // `bytes` lies in the Buffer that `key` is from. `tag` comes back as the completion's wr_id.
    void post_send(std::span<const char> bytes, uint32_t key, uint64_t tag = 0) const;
    void post_receive(std::span<char> bytes, uint32_t key, uint64_t tag = 0) const;
    void post_empty_write(uint64_t tag) const;

private:
    void post(ibv_send_wr& request) const;

    std::unique_ptr<ibv_qp, std::function<void(ibv_qp*)>> qp_;
};

} // namespace hawser::cm
