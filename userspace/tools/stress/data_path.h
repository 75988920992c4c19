// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Checked messages over a real QP. The client sends one, and the server answers it.
#pragma once

#include <deque>

#include "lib/verbs.h"
#include "tools/stress/plan.h"

namespace hawser::stress {

// The completion queue and the memory that all of a worker's QPs on one device share.
class DeviceResources {
public:
    struct Slot {
        std::span<char> outgoing;
        std::span<char> incoming;
        uint32_t key;
    };

    // The domain outlives this.
    DeviceResources(ibv_pd* domain, int completions);

    ibv_pd* domain() const { return domain_; }
    const cm::CompletionQueue& queue() const { return queue_; }
    Slot take_slot();
    void give_back(const Slot& slot) { free_slots_.push_back(slot); }

private:
    ibv_pd* domain_;
    cm::CompletionQueue queue_;
    std::deque<cm::Buffer> buffers_;
    std::vector<Slot> free_slots_;
};

// One end's QP. Failed posts throw std::system_error.
class DataPath {
public:
    enum class Result : uint8_t { sent, received, corrupt };

    // The QP has left the RESET state. Completions carry `serial`, for serial_of().
    DataPath(cm::QueuePair qp, DeviceResources& resources, uint64_t serial, uint64_t token,
             Side side);
    DataPath(const DataPath&) = delete;
    DataPath& operator=(const DataPath&) = delete;
    ~DataPath() { resources_.give_back(slot_); }

    static uint64_t serial_of(const ibv_wc& completion) { return completion.wr_id >> 1; }

    const cm::QueuePair& qp() const { return qp_; }
    uint64_t received() const { return received_; }
    bool awaiting_answer() const { return wanted_ > received_; }

    // Sends the next message, as soon as the one before has completed.
    void send();

    // Posts an empty RDMA WRITE, which the peer does not notice, unless the send queue is in use.
    void write_nothing();

    // Takes a successful completion.
    Result on_completion(const ibv_wc& completion);

private:
    void post_due_send();

    DeviceResources& resources_;
    cm::QueuePair qp_;
    DeviceResources::Slot slot_;
    uint64_t serial_;
    uint64_t token_;
    Side side_;
    uint64_t wanted_ = 0;
    uint64_t posted_ = 0;
    uint64_t received_ = 0;
    bool sending_ = false;
};

} // namespace hawser::stress
