// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What tests can read: counters, the latest CM message of each kind, and the latest receive. */
#include <linux/debugfs.h>
#include <linux/seq_file.h>

#include "softib.h"

static const char * const sib_counter_names[SIB_COUNTERS] = {
	[SIB_SENT]		= "sent",
	[SIB_DELIVERED]		= "delivered",
	[SIB_IN_FLIGHT]		= "in_flight",
	[SIB_DROPPED]		= "dropped",
	[SIB_DUPLICATED]	= "duplicated",
	[SIB_DELAYED]		= "delayed",
	[SIB_NO_ROUTE]		= "no_route",
	[SIB_BAD_PKEY]		= "bad_pkey",
	[SIB_BAD_QKEY]		= "bad_qkey",
	[SIB_NO_QP]		= "no_qp",
	[SIB_NO_BUFFER]		= "no_buffer",
	[SIB_SA_REQUESTS]	= "sa_requests",
	[SIB_SA_PATH_QUERIES]	= "sa_path_queries",
	[SIB_SA_REFUSALS]	= "sa_refusals",
	[SIB_SA_GROUPS]		= "sa_groups",
	[SIB_SA_MEMBERS]	= "sa_members",
	[SIB_BAD_FRAMES]	= "bad_frames",
	[SIB_REFUSED]		= "refused",
	[SIB_AHS]		= "ahs",
	[SIB_AHS_MADE]		= "ahs_made",
	[SIB_AHS_ATOMIC]	= "ahs_atomic",
	[SIB_AHS_RECEIVING]	= "ahs_receiving",
	[SIB_AHS_REFUSED]	= "ahs_refused",
	[SIB_MAPPINGS]		= "mappings",
	[SIB_UNMAPPED]		= "unmapped",
	[SIB_WAITS]		= "waits",
	[SIB_WAITING]		= "waiting",
};

/* All under sib_lock. */
static struct ib_wc sib_latest_wc;
static u8 sib_latest_grh_start;
static long sib_counters[SIB_COUNTERS];
static struct sib_message {
	unsigned long count;
	u16 slid;
	u16 dlid;
	u16 pkey;
	u8 sl;
	bool global;
	u8 mad[IB_MGMT_MAD_SIZE];
} sib_messages[SIB_CM_KINDS];

void sib_count(enum sib_counter counter, long change)
{
	lockdep_assert_held(&sib_lock);
	sib_counters[counter] += change;
}

void sib_report_message(unsigned int kind, const struct sib_packet *packet)
{
	struct sib_message *message = &sib_messages[kind];

	lockdep_assert_held(&sib_lock);

	message->count++;
	message->slid = packet->slid;
	message->dlid = packet->dlid;
	message->pkey = packet->pkey;
	message->sl = packet->sl;
	message->global = packet->global;
	memcpy(message->mad, packet->data, sizeof(message->mad));
}

void sib_report_completion(const struct ib_wc *wc, const union rdma_network_hdr *header)
{
	lockdep_assert_held(&sib_lock);

	sib_latest_wc = *wc;
	sib_latest_grh_start = header->reserved[0];
}

static int sib_counters_show(struct seq_file *s, void *unused)
{
	int i;

	spin_lock_irq(&sib_lock);
	for (i = 0; i < SIB_COUNTERS; i++)
		seq_printf(s, "%s %ld\n", sib_counter_names[i], sib_counters[i]);
	spin_unlock_irq(&sib_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sib_counters);

static int sib_messages_show(struct seq_file *s, void *unused)
{
	struct sib_message message;
	int kind, i;

	for (kind = 0; kind < SIB_CM_KINDS; kind++) {
		spin_lock_irq(&sib_lock);
		message = sib_messages[kind];
		spin_unlock_irq(&sib_lock);
		if (!message.count)
			continue;

		seq_printf(s, "%#x %lu %#x %#x %#x %u %d ", SIB_CM_FIRST + kind, message.count,
			   message.slid, message.dlid, message.pkey, message.sl, message.global);
		for (i = 0; i < sizeof(message.mad); i++)
			seq_printf(s, "%02x", message.mad[i]);
		seq_putc(s, '\n');
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sib_messages);

static int sib_completion_show(struct seq_file *s, void *unused)
{
	const struct ib_wc *wc = &sib_latest_wc;

	spin_lock_irq(&sib_lock);
	seq_printf(s, "byte_len %u\nport_num %u\n", wc->byte_len, wc->port_num);
	seq_printf(s, "with_network_hdr_type %d\nwith_vlan %d\n",
		   !!(wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE),
		   !!(wc->wc_flags & IB_WC_WITH_VLAN));
	seq_printf(s, "grh_start %u\n", sib_latest_grh_start);
	spin_unlock_irq(&sib_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sib_completion);

void sib_report_init(struct dentry *dir)
{
	debugfs_create_file("counters", 0400, dir, NULL, &sib_counters_fops);
	debugfs_create_file("messages", 0400, dir, NULL, &sib_messages_fops);
	debugfs_create_file("completion", 0400, dir, NULL, &sib_completion_fops);
}
