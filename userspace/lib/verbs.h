// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The verbs objects that carry data on a cm::Id. Each must go before the id that it was made on.
// Failures throw std::system_error.
#pragma once

#include <span>
#include <vector>

#include "lib/cm.h"

namespace hawser::cm {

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

// The id's QP, whose state librdmacm manages. The completion queues must outlive it.
class QueuePair {
public:
    QueuePair(const Id& id, const CompletionQueue& sends, const CompletionQueue& receives,
              uint32_t depth);

    ibv_qp* get() const { return id_->qp; }

    // `bytes` lies in the Buffer that `key` is from. `tag` comes back as the completion's wr_id.
    void post_send(std::span<const char> bytes, uint32_t key, uint64_t tag = 0) const;
    void post_receive(std::span<char> bytes, uint32_t key, uint64_t tag = 0) const;

private:
    std::unique_ptr<rdma_cm_id, void (*)(rdma_cm_id*)> id_;
};

} // namespace hawser::cm
