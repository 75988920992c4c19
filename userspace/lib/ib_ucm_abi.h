// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// Version 5 of the ib_ucm ABI. The module's own header is not used, so that each checks the other.
#pragma once

#include <rdma/ib_user_sa.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hawser::ib_ucm {

using Path = ib_user_path_rec;

enum class EventType : uint32_t {
    req_error,
    req_received,
    rep_error,
    rep_received,
    rtu_received,
    user_established,
    dreq_error,
    dreq_received,
    drep_received,
    timewait_exit,
    mra_received,
    rej_received,
    lap_error,
    lap_received,
    apr_received,
    sidr_req_error,
    sidr_req_received,
    sidr_rep_received,
};

namespace abi {

inline constexpr unsigned version = 5;

enum Command : uint32_t {
    create_id,
    destroy_id,
    attr_id,
    listen,
    notify,
    send_req,
    send_rep,
    send_rtu,
    send_dreq,
    send_drep,
    send_rej,
    send_mra,
    send_lap,
    send_apr,
    send_sidr_req,
    send_sidr_rep,
    event,
    init_qp_attr,
};

enum Present : uint32_t { has_data = 1, has_info = 2, has_primary = 4, has_alternate = 8 };

// Whether T has this size and no padding, so that the order of its members fixes their offsets.
template <typename T> constexpr bool packs_into(size_t size) {
    return sizeof(T) == size && std::has_unique_object_representations_v<T>;
}

static_assert(packs_into<Path>(64));

struct CreateId {
    uint64_t uid;
    uint64_t response;
};
static_assert(packs_into<CreateId>(16) && offsetof(CreateId, response) == 8);

// DESTROY_ID and ATTR_ID.
struct OnId {
    uint64_t response;
    uint32_t id;
    uint32_t reserved;
};
static_assert(packs_into<OnId>(16) && offsetof(OnId, id) == 8);

struct AttrIdReply {
    __be64 service_id;
    __be64 service_mask;
    __be32 local_id;
    __be32 remote_id;
};
static_assert(packs_into<AttrIdReply>(24) && offsetof(AttrIdReply, remote_id) == 20);

struct InitQpAttr {
    uint64_t response;
    uint32_t id;
    uint32_t qp_state;
};
static_assert(packs_into<InitQpAttr>(16) && offsetof(InitQpAttr, qp_state) == 12);

struct Listen {
    __be64 service_id;
    __be64 service_mask;
    uint32_t id;
    uint32_t reserved;
};
static_assert(packs_into<Listen>(24) && offsetof(Listen, id) == 16);

struct Notify {
    uint32_t id;
    uint32_t event;
};
static_assert(packs_into<Notify>(8) && offsetof(Notify, event) == 4);

// RTU, DREQ and DREP.
struct PrivateData {
    uint64_t data;
    uint32_t id;
    uint8_t len;
    std::array<uint8_t, 3> reserved;
};
static_assert(packs_into<PrivateData>(16) && offsetof(PrivateData, len) == 12);

struct Req {
    uint32_t id;
    uint32_t qpn;
    uint32_t qp_type;
    uint32_t psn;
    __be64 sid;
    uint64_t data;
    uint64_t primary_path;
    uint64_t alternate_path;
    uint8_t len;
    uint8_t peer_to_peer;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t remote_cm_response_timeout;
    uint8_t flow_control;
    uint8_t local_cm_response_timeout;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t max_cm_retries;
    uint8_t srq;
    std::array<uint8_t, 5> reserved;
};
static_assert(packs_into<Req>(64) && offsetof(Req, srq) == 58);

struct Rep {
    uint64_t uid;
    uint64_t data;
    uint32_t id;
    uint32_t qpn;
    uint32_t psn;
    uint8_t len;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t target_ack_delay;
    uint8_t failover_accepted;
    uint8_t flow_control;
    uint8_t rnr_retry_count;
    uint8_t srq;
    std::array<uint8_t, 4> reserved;
};
static_assert(packs_into<Rep>(40) && offsetof(Rep, srq) == 35);

// REJ and APR.
struct Info {
    uint32_t id;
    uint32_t status;
    uint64_t info;
    uint64_t data;
    uint8_t info_len;
    uint8_t data_len;
    std::array<uint8_t, 6> reserved;
};
static_assert(packs_into<Info>(32) && offsetof(Info, data_len) == 25);

struct Mra {
    uint64_t data;
    uint32_t id;
    uint8_t len;
    uint8_t timeout;
    std::array<uint8_t, 2> reserved;
};
static_assert(packs_into<Mra>(16) && offsetof(Mra, timeout) == 13);

struct Lap {
    uint64_t path;
    uint64_t data;
    uint32_t id;
    uint8_t len;
    std::array<uint8_t, 3> reserved;
};
static_assert(packs_into<Lap>(24) && offsetof(Lap, len) == 20);

struct SidrReq {
    uint32_t id;
    uint32_t timeout;
    __be64 sid;
    uint64_t data;
    uint64_t path;
    uint16_t reserved_pkey;
    uint8_t len;
    uint8_t max_cm_retries;
    std::array<uint8_t, 4> reserved;
};
static_assert(packs_into<SidrReq>(40) && offsetof(SidrReq, max_cm_retries) == 35);

struct SidrRep {
    uint32_t id;
    uint32_t qpn;
    uint32_t qkey;
    uint32_t status;
    uint64_t info;
    uint64_t data;
    uint8_t info_len;
    uint8_t data_len;
    std::array<uint8_t, 6> reserved;
};
static_assert(packs_into<SidrRep>(40) && offsetof(SidrRep, data_len) == 33);

struct EventGet {
    uint64_t response;
    uint64_t data;
    uint64_t info;
    uint8_t data_len;
    uint8_t info_len;
    std::array<uint8_t, 6> reserved;
};
static_assert(packs_into<EventGet>(32) && offsetof(EventGet, info_len) == 25);

struct ReqEvent {
    Path primary_path;
    Path alternate_path;
    __be64 remote_ca_guid;
    uint32_t remote_qkey;
    uint32_t remote_qpn;
    uint32_t qp_type;
    uint32_t starting_psn;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t local_cm_response_timeout;
    uint8_t flow_control;
    uint8_t remote_cm_response_timeout;
    uint8_t retry_count;
    uint8_t rnr_retry_count;
    uint8_t srq;
    uint8_t port;
    std::array<uint8_t, 7> reserved;
};
static_assert(packs_into<ReqEvent>(168) && offsetof(ReqEvent, port) == 160);

struct RepEvent {
    __be64 remote_ca_guid;
    uint32_t remote_qkey;
    uint32_t remote_qpn;
    uint32_t starting_psn;
    uint8_t responder_resources;
    uint8_t initiator_depth;
    uint8_t target_ack_delay;
    uint8_t failover_accepted;
    uint8_t flow_control;
    uint8_t rnr_retry_count;
    uint8_t srq;
    std::array<uint8_t, 5> reserved;
};
static_assert(packs_into<RepEvent>(32) && offsetof(RepEvent, srq) == 26);

struct SidrReqEvent {
    uint16_t pkey;
    uint8_t port;
    uint8_t reserved;
};
static_assert(packs_into<SidrReqEvent>(4) && offsetof(SidrReqEvent, port) == 2);

struct SidrRepEvent {
    uint32_t status;
    uint32_t qkey;
    uint32_t qpn;
};
static_assert(packs_into<SidrRepEvent>(12) && offsetof(SidrRepEvent, qpn) == 8);

struct EventReply {
    uint64_t uid;
    uint32_t id;
    uint32_t event;
    uint32_t present;
    uint32_t reserved;
    union {
        std::array<uint8_t, sizeof(ReqEvent)> bytes;
        ReqEvent req;
        RepEvent rep;
        uint32_t rej_reason;
        uint8_t mra_timeout;
        Path lap_path;
        uint32_t apr_status;
        SidrReqEvent sidr_req;
        SidrRepEvent sidr_rep;
        uint32_t send_status;
    };
};
static_assert(sizeof(EventReply) == 192 && offsetof(EventReply, req) == 24);

} // namespace abi
} // namespace hawser::ib_ucm
