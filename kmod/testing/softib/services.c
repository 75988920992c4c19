// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet administrator's table of service records. */
#include <linux/slab.h>

#include "softib.h"

#define SIB_MAX_SERVICES 16
#define SIB_SA_HEADER_SIZE (IB_MGMT_SA_HDR - IB_MGMT_RMPP_HDR)

/* Bits of a query's component mask. */
#define SIB_BY_SERVICE_ID IB_SA_COMP_MASK(0)
#define SIB_BY_SERVICE_NAME IB_SA_COMP_MASK(6)

struct sib_service_record {
	__be64 id;
	union ib_gid gid;
	__be16 pkey;
	u8 unused0[22];
	char name[64];
	u8 unused1[64];
} __packed;

/* Both under sib_lock. */
static struct sib_service_record sib_records[SIB_MAX_SERVICES];
static unsigned int sib_record_count;

/* Offer the service @id on @port, under the name of its device, until the module is unloaded. */
int sib_service_add(struct sib_port *port, u32 id)
{
	struct sib_service_record record = {
		.id = cpu_to_be64(id),
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
	};
	int ret = -ENOSPC;

	strscpy(record.name, dev_name(&port->dev->ib.dev), sizeof(record.name));
	spin_lock_irq(&sib_lock);
	record.gid = port->gid;
	if (sib_record_count < SIB_MAX_SERVICES) {
		sib_records[sib_record_count++] = record;
		ret = 0;
	}
	spin_unlock_irq(&sib_lock);
	return ret;
}

/* Copy the records that @query asks for to @table, and return their length in bytes. */
static unsigned int sib_service_select(const struct ib_sa_mad *query,
				       struct sib_service_record *table)
{
	const struct sib_service_record *model = (const void *)query->data;
	ib_sa_comp_mask given = query->sa_hdr.comp_mask;
	unsigned int i, count = 0;

	for (i = 0; i < sib_record_count; i++)
		if ((!(given & SIB_BY_SERVICE_ID) || model->id == sib_records[i].id) &&
		    (!(given & SIB_BY_SERVICE_NAME) ||
		     !strncmp(model->name, sib_records[i].name, sizeof(model->name))))
			table[count++] = sib_records[i];
	return count * sizeof(*table);
}

/*
 * Answer a GetTable. @answer is addressed to the asker and holds its query; it is taken over.
 * The RMPP segments leave at once: none is lost, and Linux's window is wider than any table here.
 */
void sib_service_answer(struct sib_packet *answer, u32 delay_ms)
{
	static struct sib_service_record table[SIB_MAX_SERVICES]; /* under sib_lock */
	struct ib_sa_mad *mad = (void *)answer->data;
	unsigned int length, segments, number;

	lockdep_assert_held(&sib_lock);

	length = sib_service_select(mad, table);
	segments = DIV_ROUND_UP(length, IB_MGMT_SA_DATA) ?: 1;
	mad->mad_hdr.method |= IB_MGMT_METHOD_RESP;
	mad->sa_hdr.attr_offset = cpu_to_be16(sizeof(*table) / 8);

	for (number = 1; number <= segments; number++) {
		unsigned int done = (number - 1) * IB_MGMT_SA_DATA, left = length - done;
		bool first = number == 1, last = number == segments;
		struct sib_packet *segment;

		mad->rmpp_hdr = (struct ib_rmpp_hdr) {
			.rmpp_version = IB_MGMT_RMPP_VERSION,
			.rmpp_type = IB_MGMT_RMPP_TYPE_DATA,
			.rmpp_rtime_flags = IB_MGMT_RMPP_FLAG_ACTIVE |
					    (first ? IB_MGMT_RMPP_FLAG_FIRST : 0) |
					    (last ? IB_MGMT_RMPP_FLAG_LAST : 0),
			.seg_num = cpu_to_be32(number),
		};
		/* Those two state what is left, with the SA's header in each segment. */
		if (first || last)
			mad->rmpp_hdr.paylen_newwin =
				cpu_to_be32(left + (segments - number + 1) * SIB_SA_HEADER_SIZE);
		memcpy_and_pad(mad->data, sizeof(mad->data), (u8 *)table + done, left, 0);

		segment = kmemdup(answer, struct_size(answer, data, answer->length),
				  GFP_ATOMIC | __GFP_NOWARN);
		if (segment)
			sib_switch_forward(segment, delay_ms);
		else
			sib_count(SIB_NO_BUFFER, 1);
	}
	kfree(answer);
}
