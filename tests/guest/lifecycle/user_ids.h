// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Short cuts for ids that belong to an application, through the raw rdma_ucm client.
#pragma once

#include "support/consumer.h"

namespace hawser::lifecycle {

// Connection parameters with an unused QP number.
ucm::rdma_ucm_conn_param fresh_param();

// The next event. Throws if none comes, or if it has another type than the one given.
ucm::Event next_event(const ucm::Channel& channel);
ucm::Event next_event(const ucm::Channel& channel, Rdma type);

// Every event that is queued now.
std::vector<ucm::Event> drain(const ucm::Channel& channel);

ucm::Id user_listener(const ucm::Channel& channel, const Address& address, uint32_t backlog = 0,
                      uint64_t uid = 1);

// Reads two events, so no other id on the channel may have one meanwhile.
ucm::Id user_resolved(const ucm::Channel& channel, const Address& destination, uint64_t uid = 1);

// Reads the next event, a request, and takes over its id.
ucm::Id next_request(const ucm::Channel& channel);

} // namespace hawser::lifecycle
