// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "tools/stress/data_path.h"

#include "tools/stress/payload.h"

namespace hawser::stress {
namespace {

constexpr size_t slots_per_buffer = 128;
constexpr uint64_t send_bit = 1;

} // namespace

DeviceResources::DeviceResources(ibv_pd* domain, int completions)
    : domain_(domain), queue_(domain->context, completions) {
    queue_.arm();
}

DeviceResources::Slot DeviceResources::take_slot() {
    if (free_slots_.empty()) {
        cm::Buffer& buffer = buffers_.emplace_back(domain_, slots_per_buffer * 2 * longest_payload);
        for (auto rest = buffer.bytes(); !rest.empty(); rest = rest.subspan(2 * longest_payload)) {
            free_slots_.push_back({rest.first(longest_payload),
                                   rest.subspan(longest_payload, longest_payload), buffer.key()});
        }
    }
    const Slot slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
}

DataPath::DataPath(cm::QueuePair qp, DeviceResources& resources, uint64_t serial, uint64_t token,
                   Side side)
    : resources_(resources), qp_(std::move(qp)), slot_(resources.take_slot()), serial_(serial),
      token_(token), side_(side) {
    qp_.post_receive(slot_.incoming, slot_.key, serial_ << 1);
}

void DataPath::send() {
    wanted_++;
    post_due_send();
}

void DataPath::post_due_send() {
    if (!sending_ && posted_ < wanted_) {
        sending_ = true;
        qp_.post_send(Payload{token_, side_, posted_++}.write(slot_.outgoing), slot_.key,
                      serial_ << 1 | send_bit);
    }
}

void DataPath::write_nothing() {
    if (!sending_) {
        sending_ = true;
        qp_.post_empty_write(serial_ << 1 | send_bit);
    }
}

DataPath::Result DataPath::on_completion(const ibv_wc& completion) {
    if ((completion.wr_id & send_bit) != 0) {
        sending_ = false;
        post_due_send();
        return Result::sent;
    }
    const Payload expected{token_, side_ == Side::client ? Side::server : Side::client, received_};
    if (completion.byte_len > slot_.incoming.size() ||
        !expected.matches(slot_.incoming.first(completion.byte_len))) {
        return Result::corrupt;
    }
    received_++;
    qp_.post_receive(slot_.incoming, slot_.key, serial_ << 1);
    return Result::received;
}

} // namespace hawser::stress
