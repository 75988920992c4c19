// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "differential/replies.h"

#include <endian.h>
#include <fmt/format.h>

namespace hawser::walk {
namespace {

using namespace ucm;

// The start of the kernel's default range. The walk's own ports lie below it.
constexpr uint16_t first_ephemeral_port = 32768;

// Returns whether the port was ephemeral.
template <typename Field> bool normalise_port(Field& field) {
    const auto address = ucm::Address::from_bytes(&field, sizeof(field));
    if (address.port() < first_ephemeral_port) {
        return false;
    }
    address.with_port(UINT16_MAX).copy_to(&field, sizeof(field));
    return true;
}

} // namespace

size_t ReplyBuffer::length() const {
    size_t length = bytes_.size();
    while (length > 0 && bytes_[length - 1] == untouched) {
        --length;
    }
    return length;
}

std::string ReplyBuffer::text() const {
    const size_t size = length();
    if (size == 0) {
        return "";
    }
    std::string text = fmt::format(" [{}]", size);
    for (size_t offset = 0; offset < size; offset += sizeof(uint32_t)) {
        if (const auto word = get<uint32_t>(offset); word != 0) {
            fmt::format_to(std::back_inserter(text), " {}:{:08x}", offset, be32toh(word));
        }
    }
    return text;
}

void normalise_route(ReplyBuffer& reply) {
    auto route = reply.get<rdma_ucm_query_route_resp>();
    const bool random_source = normalise_port(route.src_addr);
    const bool random_destination = normalise_port(route.dst_addr);
    if (random_source || random_destination) {
        route.ib_route[0].flow_label = 0;
    }
    reply.set(route);
}

void normalise_addresses(ReplyBuffer& reply) {
    auto addresses = reply.get<rdma_ucm_query_addr_resp>();
    normalise_port(addresses.src_addr);
    normalise_port(addresses.dst_addr);
    reply.set(addresses);
}

void normalise_paths(ReplyBuffer& reply) {
    constexpr size_t first_record = sizeof(rdma_ucm_query_path_resp);
    constexpr size_t flow_word = 11;
    constexpr uint32_t flow_bits = 0x0fffff00;
    if (reply.length() > first_record) {
        auto record = reply.get<ib_path_rec_data>(first_record);
        record.path_rec[flow_word] &= ~htobe32(flow_bits);
        reply.set(record, first_record);
    }
}

void normalise_qp_attributes(ReplyBuffer& reply) {
    auto attributes = reply.get<ib_uverbs_qp_attr>();
    attributes.rq_psn = 0;
    attributes.sq_psn = 0;
    attributes.ah_attr.grh.flow_label = 0;
    reply.set(attributes);
}

void normalise_ud_event(ReplyBuffer& reply) {
    auto event = reply.get<rdma_ucm_event_resp>();
    event.param.ud.ah_attr.grh.flow_label = 0;
    reply.set(event);
}

std::string error_text(int error) {
    if (error == 0) {
        return "ok";
    }
    const char* name = strerrorname_np(error);
    return name != nullptr ? name : fmt::format("errno {}", error);
}

} // namespace hawser::walk
