// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "support/softib_verbs.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "lib/error.h"

namespace hawser::softib {
namespace {

// Returns 0 or the errno.
template <typename Body>
int send(const Fd& file, uint32_t command, const Body& body, size_t reply_size = 0) {
    std::array<uint8_t, sizeof(ib_uverbs_cmd_hdr) + sizeof(Body)> bytes{};
    const ib_uverbs_cmd_hdr header{command, bytes.size() / 4,
                                   static_cast<uint16_t>(reply_size / 4)};
    std::memcpy(bytes.data(), &header, sizeof(header));
    std::memcpy(bytes.data() + sizeof(header), &body, sizeof(body));
    return write(file.get(), bytes.data(), bytes.size()) < 0 ? errno : 0;
}

template <typename Body, typename Reply>
int try_ask(const Fd& file, uint32_t command, Body& body, Reply& reply) {
    body.response = reinterpret_cast<uintptr_t>(&reply);
    return send(file, command, body, sizeof(reply));
}

template <typename Body, typename Reply>
void ask(const Fd& file, uint32_t command, Body& body, Reply& reply) {
    if (const int error = try_ask(file, command, body, reply)) {
        throw_errno("uverbs command " + std::to_string(command), error);
    }
}

ib_uverbs_qp_dest destination(const ib_uverbs_ah_attr& address) {
    ib_uverbs_qp_dest dest{};
    std::memcpy(dest.dgid, address.grh.dgid, sizeof(dest.dgid));
    dest.flow_label = address.grh.flow_label;
    dest.sgid_index = address.grh.sgid_index;
    dest.hop_limit = address.grh.hop_limit;
    dest.traffic_class = address.grh.traffic_class;
    dest.dlid = address.dlid;
    dest.sl = address.sl;
    dest.src_path_bits = address.src_path_bits;
    dest.static_rate = address.static_rate;
    dest.is_global = address.is_global;
    dest.port_num = address.port_num;
    return dest;
}

} // namespace

Verbs::Verbs(const RemovableDevice& device) {
    const auto path = device.uverbs_path();
    if (!path) {
        throw_errno("find the uverbs file of " + device.name(), ENODEV);
    }
    file_ = Fd::open(*path, O_RDWR);

    ib_uverbs_get_context get_context{};
    ib_uverbs_get_context_resp context{};
    ask(file_, IB_USER_VERBS_CMD_GET_CONTEXT, get_context, context);
    events_.reset(static_cast<int>(context.async_fd));

    ib_uverbs_alloc_pd alloc_pd{};
    ib_uverbs_alloc_pd_resp pd{};
    ask(file_, IB_USER_VERBS_CMD_ALLOC_PD, alloc_pd, pd);
    pd_ = pd.pd_handle;

    ib_uverbs_create_cq create_cq{};
    create_cq.cqe = 1;
    create_cq.comp_channel = -1;
    ib_uverbs_create_cq_resp cq{};
    ask(file_, IB_USER_VERBS_CMD_CREATE_CQ, create_cq, cq);
    cq_ = cq.cq_handle;
}

std::optional<uint32_t> Verbs::wait_event(std::chrono::milliseconds timeout) const {
    if (!wait_readable(events_.get(), timeout)) {
        return std::nullopt;
    }
    ib_uverbs_async_event_desc event{};
    check(read(events_.get(), &event, sizeof(event)), "read an asynchronous event");
    return event.event_type;
}

std::optional<uint32_t> Verbs::create_ah(const ib_uverbs_ah_attr& attributes) const {
    ib_uverbs_create_ah create{};
    create.pd_handle = pd_;
    create.attr = attributes;
    ib_uverbs_create_ah_resp created{};
    if (try_ask(file_, IB_USER_VERBS_CMD_CREATE_AH, create, created) != 0) {
        return std::nullopt;
    }
    return created.ah_handle;
}

void Verbs::destroy_ah(uint32_t handle) const {
    if (const int error = send(file_, IB_USER_VERBS_CMD_DESTROY_AH, ib_uverbs_destroy_ah{handle})) {
        throw_errno("destroy an AH", error);
    }
}

Qp::Qp(const Verbs& verbs, uint8_t type) : verbs_(verbs) {
    ib_uverbs_create_qp create{};
    create.pd_handle = verbs.pd_;
    create.send_cq_handle = verbs.cq_;
    create.recv_cq_handle = verbs.cq_;
    create.qp_type = type;
    ib_uverbs_create_qp_resp created{};
    ask(verbs.file_, IB_USER_VERBS_CMD_CREATE_QP, create, created);
    handle_ = created.qp_handle;
    number_ = created.qpn;
}

// This fails once the device has been removed, which destroyed the QP.
Qp::~Qp() {
    ib_uverbs_destroy_qp destroy{};
    destroy.qp_handle = handle_;
    ib_uverbs_destroy_qp_resp destroyed{};
    try_ask(verbs_.file_, IB_USER_VERBS_CMD_DESTROY_QP, destroy, destroyed);
}

int Qp::modify(const ib_uverbs_qp_attr& attributes) const {
    ib_uverbs_modify_qp change{};
    change.qp_handle = handle_;
    change.attr_mask = attributes.qp_attr_mask;
    change.dest = destination(attributes.ah_attr);
    change.alt_dest = destination(attributes.alt_ah_attr);
    change.qkey = attributes.qkey;
    change.rq_psn = attributes.rq_psn;
    change.sq_psn = attributes.sq_psn;
    change.dest_qp_num = attributes.dest_qp_num;
    change.qp_access_flags = attributes.qp_access_flags;
    change.pkey_index = attributes.pkey_index;
    change.alt_pkey_index = attributes.alt_pkey_index;
    change.qp_state = attributes.qp_state;
    change.cur_qp_state = attributes.cur_qp_state;
    change.path_mtu = attributes.path_mtu;
    change.path_mig_state = attributes.path_mig_state;
    change.max_rd_atomic = attributes.max_rd_atomic;
    change.max_dest_rd_atomic = attributes.max_dest_rd_atomic;
    change.min_rnr_timer = attributes.min_rnr_timer;
    change.port_num = attributes.port_num;
    change.timeout = attributes.timeout;
    change.retry_cnt = attributes.retry_cnt;
    change.rnr_retry = attributes.rnr_retry;
    change.alt_port_num = attributes.alt_port_num;
    change.alt_timeout = attributes.alt_timeout;
    return send(verbs_.file_, IB_USER_VERBS_CMD_MODIFY_QP, change);
}

int Qp::attach(const ib_uverbs_ah_attr& group) const {
    ib_uverbs_attach_mcast attach{};
    std::memcpy(attach.gid, group.grh.dgid, sizeof(attach.gid));
    attach.qp_handle = handle_;
    attach.mlid = group.dlid;
    return send(verbs_.file_, IB_USER_VERBS_CMD_ATTACH_MCAST, attach);
}

ib_uverbs_query_qp_resp Qp::query() const {
    ib_uverbs_query_qp query{};
    query.qp_handle = handle_;
    ib_uverbs_query_qp_resp state{};
    ask(verbs_.file_, IB_USER_VERBS_CMD_QUERY_QP, query, state);
    return state;
}

} // namespace hawser::softib
