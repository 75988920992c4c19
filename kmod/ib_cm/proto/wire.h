/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* CM messages, and their encoding as management datagrams (MADs). */
#ifndef CM_WIRE_H
#define CM_WIRE_H

#include "compat/pure.h"

#define CM_MAD_SIZE 256
#define CM_CLASS_VERSION 2
#define CM_INFO_MAX 72
#define CM_DATA_MAX 224

/* Path MTUs are codes from 1. InfiniBand ends at 4 KiB, and Omni-Path has two more. */
#define CM_MTU_MAX_IB 5
#define CM_MTU_MAX_OPA 7

/* In the order of their attribute ids. */
enum cm_kind {
	CM_REQ,
	CM_MRA,
	CM_REJ,
	CM_REP,
	CM_RTU,
	CM_DREQ,
	CM_DREP,
	CM_SIDR_REQ,
	CM_SIDR_REP,
	CM_LAP,
	CM_APR,
	CM_KINDS
};

/* Which message a REJ or an MRA is about. */
enum cm_subject {
	CM_ABOUT_REQ,
	CM_ABOUT_REP,
	CM_ABOUT_OTHER,
};

/* The service that a REQ asks for. */
enum cm_transport {
	CM_TRANSPORT_RC = 0,
	CM_TRANSPORT_UC = 1,
	CM_TRANSPORT_EXTENDED = 3,
};

#define CM_EXTENDED_XRC 1

#define CM_ATTR_OFFSET 16
#define CM_FIRST_ATTR 0x10

struct cm_mad {
	u8 bytes[CM_MAD_SIZE];
};

/* A path. As everywhere in a message, "local" is the sender's end. */
struct cm_wire_path {
	u8 local_gid[16];
	u8 remote_gid[16];
	u32 flow_label;
	u16 local_lid;
	u16 remote_lid;
	u8 rate;
	u8 traffic_class;
	u8 hop_limit;
	u8 sl;
	u8 subnet_local;
	u8 ack_timeout;
};

/*
 * Any message, in host byte order. The tables in wire.c say which members each
 * kind has; encoding ignores the others, and decoding leaves them zero.
 */
struct cm_msg {
	enum cm_kind kind;
	u32 attr_mod;
	u64 tid;
	u32 local_id;
	u32 remote_id;

	u64 service_id;
	u64 guid;
	u32 vendor_id;
	u32 qkey;
	u32 qpn;
	u32 eecn;
	u32 psn;
	u16 pkey;
	u16 status;
	u8 subject;
	u8 service_timeout;
	u8 responder_resources;
	u8 initiator_depth;
	u8 local_timeout;
	u8 remote_timeout;
	u8 max_cm_retries;
	u8 transport;
	u8 extended_transport;
	u8 flow_control;
	u8 retry_count;
	u8 rnr_retry_count;
	u8 mtu;
	u8 srq;
	u8 ack_delay;
	u8 failover;

	struct cm_wire_path primary;
	struct cm_wire_path alternate;

	/* Consumers lay their own structures over these two. */
	u8 data[CM_DATA_MAX];
	u8 info[CM_INFO_MAX];
	u8 info_len;
};

void cm_wire_encode(const struct cm_msg *msg, struct cm_mad *mad);
bool cm_wire_decode(const void *bytes, size_t len, struct cm_msg *msg);
bool cm_wire_set_data(struct cm_msg *msg, const void *data, size_t len);
bool cm_wire_set_info(struct cm_msg *msg, const void *info, size_t len);
const char *cm_kind_name(enum cm_kind kind);

/* The kind of a MAD that we encoded; CM_KINDS for one that is all zeros. */
static inline enum cm_kind cm_wire_kind(const struct cm_mad *mad)
{
	u8 attr = mad->bytes[CM_ATTR_OFFSET + 1];

	return attr ? (enum cm_kind)(attr - CM_FIRST_ATTR) : CM_KINDS;
}

#endif
