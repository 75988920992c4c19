// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The codec. Each message is a list of fields, as in chapter 12 of the
 * InfiniBand specification, and both directions are a loop over that list.
 */
#include "wire.h"

#define CM_HEADER_SIZE 24

/* Base version 1, the CM class, its version, and the Send method. */
static const u8 cm_preamble[] = { 1, 0x07, CM_CLASS_VERSION, 0x03 };

/**
 * struct cm_field - one field of a message
 * @end: the offset in the MAD of the byte after its last
 * @slack: the bits of its last byte that come after it
 * @width: its bits; above 64 it is a string of bytes, and 0 ends a list
 * @member: its offset in &struct cm_msg
 * @size: the size of that member
 * @shift: how far up in the member it belongs, if a value is split in pieces
 */
struct cm_field {
	u8 end;
	u8 slack;
	u16 width;
	u16 member;
	u8 size;
	u8 shift;
};

/* Byte offsets count from the end of the MAD header, and bits from the most significant. */
#define PIECE(name, byte, first_bit, bits, up) {				\
	.end = CM_HEADER_SIZE + (byte) + ((first_bit) + (bits) + 7) / 8,	\
	.slack = (8 - ((first_bit) + (bits)) % 8) % 8,				\
	.width = (bits),							\
	.member = offsetof(struct cm_msg, name),				\
	.size = sizeof_field(struct cm_msg, name),				\
	.shift = (up),								\
}

#define FIELD(name, byte, first_bit, bits) PIECE(name, byte, first_bit, bits, 0)
#define BYTES(name, byte, len) FIELD(name, byte, 0, (len) * 8)

static const struct cm_field cm_header[] = {
	BYTES(tid,			8 - CM_HEADER_SIZE, 8),
	BYTES(attr_mod,			20 - CM_HEADER_SIZE, 4),
	{}
};

static const struct cm_field cm_req[] = {
	BYTES(local_id,			0, 4),
	BYTES(vendor_id,		5, 3),
	BYTES(service_id,		8, 8),
	BYTES(guid,			16, 8),
	BYTES(qkey,			28, 4),
	BYTES(qpn,			32, 3),
	BYTES(responder_resources,	35, 1),
	BYTES(initiator_depth,		39, 1),
	FIELD(remote_timeout,		43, 0, 5),
	FIELD(transport,		43, 5, 2),
	FIELD(flow_control,		43, 7, 1),
	BYTES(psn,			44, 3),
	FIELD(local_timeout,		47, 0, 5),
	FIELD(retry_count,		47, 5, 3),
	BYTES(pkey,			48, 2),
	FIELD(mtu,			50, 0, 4),
	FIELD(rnr_retry_count,		50, 5, 3),
	FIELD(max_cm_retries,		51, 0, 4),
	FIELD(srq,			51, 4, 1),
	FIELD(extended_transport,	51, 5, 3),
	BYTES(primary.local_lid,	52, 2),
	BYTES(primary.remote_lid,	54, 2),
	BYTES(primary.local_gid,	56, 16),
	BYTES(primary.remote_gid,	72, 16),
	FIELD(primary.flow_label,	88, 0, 20),
	FIELD(primary.rate,		91, 2, 6),
	BYTES(primary.traffic_class,	92, 1),
	BYTES(primary.hop_limit,	93, 1),
	FIELD(primary.sl,		94, 0, 4),
	FIELD(primary.subnet_local,	94, 4, 1),
	FIELD(primary.ack_timeout,	95, 0, 5),
	BYTES(alternate.local_lid,	96, 2),
	BYTES(alternate.remote_lid,	98, 2),
	BYTES(alternate.local_gid,	100, 16),
	BYTES(alternate.remote_gid,	116, 16),
	FIELD(alternate.flow_label,	132, 0, 20),
	FIELD(alternate.rate,		135, 2, 6),
	BYTES(alternate.traffic_class,	136, 1),
	BYTES(alternate.hop_limit,	137, 1),
	FIELD(alternate.sl,		138, 0, 4),
	FIELD(alternate.subnet_local,	138, 4, 1),
	FIELD(alternate.ack_timeout,	139, 0, 5),
	{}
};

static const struct cm_field cm_mra[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	FIELD(subject,			8, 0, 2),
	FIELD(service_timeout,		9, 0, 5),
	{}
};

static const struct cm_field cm_rej[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	FIELD(subject,			8, 0, 2),
	FIELD(info_len,			9, 0, 7),
	BYTES(status,			10, 2),
	BYTES(info,			12, CM_INFO_MAX),
	{}
};

static const struct cm_field cm_rep[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	BYTES(qkey,			8, 4),
	BYTES(qpn,			12, 3),
	PIECE(vendor_id,		15, 0, 8, 16),
	BYTES(eecn,			16, 3),
	PIECE(vendor_id,		19, 0, 8, 8),
	BYTES(psn,			20, 3),
	PIECE(vendor_id,		23, 0, 8, 0),
	BYTES(responder_resources,	24, 1),
	BYTES(initiator_depth,		25, 1),
	FIELD(ack_delay,		26, 0, 5),
	FIELD(failover,			26, 5, 2),
	FIELD(flow_control,		26, 7, 1),
	FIELD(rnr_retry_count,		27, 0, 3),
	FIELD(srq,			27, 3, 1),
	BYTES(guid,			28, 8),
	{}
};

static const struct cm_field cm_ids_only[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	{}
};

static const struct cm_field cm_dreq[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	BYTES(qpn,			8, 3),
	{}
};

/* SIDR has a single request id, which is the requester's communication id. */
static const struct cm_field cm_sidr_req[] = {
	BYTES(local_id,			0, 4),
	BYTES(pkey,			4, 2),
	BYTES(service_id,		8, 8),
	{}
};

static const struct cm_field cm_sidr_rep[] = {
	BYTES(remote_id,		0, 4),
	BYTES(status,			4, 1),
	BYTES(info_len,			5, 1),
	PIECE(vendor_id,		6, 0, 16, 8),
	BYTES(qpn,			8, 3),
	PIECE(vendor_id,		11, 0, 8, 0),
	BYTES(service_id,		12, 8),
	BYTES(qkey,			20, 4),
	BYTES(info,			24, CM_INFO_MAX),
	{}
};

static const struct cm_field cm_lap[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	BYTES(qpn,			12, 3),
	FIELD(remote_timeout,		15, 0, 5),
	BYTES(alternate.local_lid,	20, 2),
	BYTES(alternate.remote_lid,	22, 2),
	BYTES(alternate.local_gid,	24, 16),
	BYTES(alternate.remote_gid,	40, 16),
	FIELD(alternate.flow_label,	56, 0, 20),
	BYTES(alternate.traffic_class,	59, 1),
	BYTES(alternate.hop_limit,	60, 1),
	FIELD(alternate.rate,		61, 2, 6),
	FIELD(alternate.sl,		62, 0, 4),
	FIELD(alternate.subnet_local,	62, 4, 1),
	FIELD(alternate.ack_timeout,	63, 0, 5),
	{}
};

static const struct cm_field cm_apr[] = {
	BYTES(local_id,			0, 4),
	BYTES(remote_id,		4, 4),
	BYTES(info_len,			8, 1),
	BYTES(status,			9, 1),
	BYTES(info,			12, CM_INFO_MAX),
	{}
};

/* Private data fills the last @data_size bytes of every message. */
static const struct cm_format {
	const char *name;
	const struct cm_field *fields;
	u8 data_size;
} cm_formats[CM_KINDS] = {
	[CM_REQ]	= { "req",	cm_req,		92 },
	[CM_MRA]	= { "mra",	cm_mra,		222 },
	[CM_REJ]	= { "rej",	cm_rej,		148 },
	[CM_REP]	= { "rep",	cm_rep,		196 },
	[CM_RTU]	= { "rtu",	cm_ids_only,	224 },
	[CM_DREQ]	= { "dreq",	cm_dreq,	220 },
	[CM_DREP]	= { "drep",	cm_ids_only,	224 },
	[CM_SIDR_REQ]	= { "sidr_req",	cm_sidr_req,	216 },
	[CM_SIDR_REP]	= { "sidr_rep",	cm_sidr_rep,	136 },
	[CM_LAP]	= { "lap",	cm_lap,		168 },
	[CM_APR]	= { "apr",	cm_apr,		148 },
};

static u64 cm_field_mask(const struct cm_field *field)
{
	return ~0ULL >> (64 - field->width);
}

/*
 * A number is read and written through the eight bytes that end with it. The first
 * field is past the eighth byte, so those are always within the MAD.
 */
static u64 cm_word_get(const u8 *end)
{
	__be64 word;

	memcpy(&word, end - sizeof(word), sizeof(word));
	return __be64_to_cpu(word);
}

static void cm_word_or(u8 *end, u64 value)
{
	__be64 word = __cpu_to_be64(cm_word_get(end) | value);

	memcpy(end - sizeof(word), &word, sizeof(word));
}

static u64 cm_member_get(const void *member, u8 size)
{
	switch (size) {
	case 1:
		return *(const u8 *)member;
	case 2:
		return *(const u16 *)member;
	case 4:
		return *(const u32 *)member;
	default:
		return *(const u64 *)member;
	}
}

static void cm_member_or(void *member, u8 size, u64 value)
{
	switch (size) {
	case 1:
		*(u8 *)member |= value;
		break;
	case 2:
		*(u16 *)member |= value;
		break;
	case 4:
		*(u32 *)member |= value;
		break;
	default:
		*(u64 *)member |= value;
	}
}

static void cm_pack(const struct cm_field *field, const struct cm_msg *msg,
		    u8 *bytes)
{
	for (; field->width; field++) {
		const u8 *member = (const u8 *)msg + field->member;
		u8 *end = bytes + field->end;
		u64 value;

		if (field->width > 64) {
			memcpy(end - field->width / 8, member, field->width / 8);
			continue;
		}
		value = cm_member_get(member, field->size);
		if (!value)
			continue;
		value = (value >> field->shift) & cm_field_mask(field);
		cm_word_or(end, value << field->slack);
	}
}

static void cm_unpack(const struct cm_field *field, const u8 *bytes,
		      struct cm_msg *msg)
{
	for (; field->width; field++) {
		u8 *member = (u8 *)msg + field->member;
		const u8 *end = bytes + field->end;
		u64 value;

		if (field->width > 64) {
			memcpy(member, end - field->width / 8, field->width / 8);
			continue;
		}
		value = (cm_word_get(end) >> field->slack) & cm_field_mask(field);
		if (value)
			cm_member_or(member, field->size, value << field->shift);
	}
}

/* A value too wide for its field loses its upper bits. */
void cm_wire_encode(const struct cm_msg *msg, struct cm_mad *mad)
{
	const struct cm_format *format = &cm_formats[msg->kind];

	memset(mad, 0, sizeof(*mad));
	memcpy(mad->bytes, cm_preamble, sizeof(cm_preamble));
	mad->bytes[CM_ATTR_OFFSET + 1] = CM_FIRST_ATTR + msg->kind;
	cm_pack(cm_header, msg, mad->bytes);
	cm_pack(format->fields, msg, mad->bytes);
	memcpy(mad->bytes + CM_MAD_SIZE - format->data_size, msg->data,
	       format->data_size);
}

static bool cm_msg_in_range(const struct cm_msg *msg)
{
	switch (msg->kind) {
	case CM_REQ:
		if (msg->mtu < 1 || msg->mtu > CM_MTU_MAX_OPA)
			return false;
		if (msg->transport == CM_TRANSPORT_EXTENDED)
			return msg->extended_transport == CM_EXTENDED_XRC;
		return msg->transport <= CM_TRANSPORT_UC;
	case CM_MRA:
		return msg->subject <= CM_ABOUT_OTHER;
	default:
		return msg->info_len <= CM_INFO_MAX;
	}
}

/* Returns false unless the @len bytes are a well-formed CM message. */
bool cm_wire_decode(const void *bytes, size_t len, struct cm_msg *msg)
{
	const struct cm_format *format;
	const u8 *mad = bytes;
	unsigned int attr;

	if (len < CM_MAD_SIZE || memcmp(mad, cm_preamble, sizeof(cm_preamble)))
		return false;
	attr = mad[CM_ATTR_OFFSET] << 8 | mad[CM_ATTR_OFFSET + 1];
	if (attr < CM_FIRST_ATTR || attr >= CM_FIRST_ATTR + CM_KINDS)
		return false;

	memset(msg, 0, sizeof(*msg));
	msg->kind = attr - CM_FIRST_ATTR;
	format = &cm_formats[msg->kind];
	cm_unpack(cm_header, mad, msg);
	cm_unpack(format->fields, mad, msg);
	memcpy(msg->data, mad + CM_MAD_SIZE - format->data_size,
	       format->data_size);
	return cm_msg_in_range(msg);
}

static bool cm_fill(u8 *to, size_t room, const void *from, size_t len)
{
	if (!from)
		return true;
	if (len > room)
		return false;
	memcpy(to, from, len);
	return true;
}

/* Returns false if a message of this kind has no room for @data. */
bool cm_wire_set_data(struct cm_msg *msg, const void *data, size_t len)
{
	return cm_fill(msg->data, cm_formats[msg->kind].data_size, data, len);
}

/* The same for the additional information of a REJ, APR or SIDR_REP. */
bool cm_wire_set_info(struct cm_msg *msg, const void *info, size_t len)
{
	msg->info_len = info ? len : 0;
	return cm_fill(msg->info, CM_INFO_MAX, info, len);
}

const char *cm_kind_name(enum cm_kind kind)
{
	return cm_formats[kind].name;
}
