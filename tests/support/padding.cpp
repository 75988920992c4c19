// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/padding.h"

#include <stdexcept>

namespace hawser::ucm {
namespace {

void blank_address(ib_uverbs_ah_attr& address) {
    if (address.is_global != 0) {
        auto& route = address.grh;
        blank(route.dgid, route.flow_label, route.sgid_index, route.hop_limit, route.traffic_class);
    }
    blank(address.dlid, address.sl, address.src_path_bits, address.static_rate, address.is_global,
          address.port_num);
}

template <typename Param> void blank_data(Param& param) {
    std::memset(param.private_data, 0, param.private_data_len);
    blank(param.private_data_len);
}

} // namespace

void require_zeros(const void* bytes, size_t size, const std::string& what) {
    const size_t offset =
        std::string_view(static_cast<const char*>(bytes), size).find_first_not_of('\0');
    if (offset != std::string_view::npos) {
        throw std::runtime_error("unused byte " + std::to_string(offset) + " of " + what +
                                 " is not zero");
    }
}

void require_zero_padding(rdma_ucm_event_resp event) {
    using enum EventType;
    const EventType type{event.event};
    auto& conn = event.param.conn;
    auto& ud = event.param.ud;
    // A datagram's length lies beyond the end of a connection's parameters.
    if (ud.private_data_len != 0 || type == multicast_join) {
        blank_data(ud);
        if (type == established || type == multicast_join) {
            blank(ud.qp_num, ud.qkey);
            blank_address(ud.ah_attr);
        }
    } else {
        blank_data(conn);
        if (type == connect_request || type == connect_response || type == established) {
            blank(conn.qp_num, conn.srq, conn.responder_resources, conn.initiator_depth,
                  conn.flow_control, conn.retry_count, conn.rnr_retry_count, event.ece);
        }
    }
    blank(event.uid, event.id, event.event, event.status);
    require_zeros(&event, sizeof(event), name(type));
}

// The numbers are bits of the kernel's enum ib_qp_attr_mask.
void require_zero_padding(ib_uverbs_qp_attr attributes) {
    const uint32_t mask = attributes.qp_attr_mask;
    const auto has = [mask](int bit) { return (mask >> bit & 1) != 0; };
    const auto blank_if = [&](int bit, auto&... fields) {
        if (has(bit)) {
            blank(fields...);
        }
    };
    blank(attributes.qp_attr_mask, attributes.qp_state);
    blank_if(3, attributes.qp_access_flags);
    blank_if(4, attributes.pkey_index);
    blank_if(5, attributes.port_num);
    blank_if(6, attributes.qkey);
    blank_if(8, attributes.path_mtu);
    blank_if(9, attributes.timeout);
    blank_if(10, attributes.retry_cnt);
    blank_if(11, attributes.rnr_retry);
    blank_if(12, attributes.rq_psn);
    blank_if(13, attributes.max_rd_atomic);
    blank_if(14, attributes.alt_pkey_index, attributes.alt_port_num, attributes.alt_timeout);
    blank_if(15, attributes.min_rnr_timer);
    blank_if(16, attributes.sq_psn);
    blank_if(17, attributes.max_dest_rd_atomic);
    blank_if(18, attributes.path_mig_state);
    blank_if(20, attributes.dest_qp_num);
    if (has(7)) {
        blank_address(attributes.ah_attr);
    }
    if (has(14)) {
        blank_address(attributes.alt_ah_attr);
    }
    require_zeros(&attributes, sizeof(attributes), "the QP attributes");
}

} // namespace hawser::ucm
