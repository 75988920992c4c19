// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names of the habits, which of them go together, and those that shape a completion. */
#include <linux/etherdevice.h>

#include "softib.h"

#define SIB_JUNK 0xa5
#define SIB_NO_VLAN 0xffff

static const char * const sib_habit_names[SIB_HABITS] = {
	[SIB_BARE_LENGTH]	= "bare_length",
	[SIB_FRAME_LENGTH]	= "frame_length",
	[SIB_NO_HEADER_TYPE]	= "no_header_type",
	[SIB_ALWAYS_VLAN]	= "always_vlan",
	[SIB_DIRTY_GRH]		= "dirty_grh",
	[SIB_SPARSE_COMPLETION]	= "sparse_completion",
	[SIB_LATE_SENDS]	= "late_sends",
	[SIB_SEND_NEEDS_GID]	= "send_needs_gid",
	[SIB_ID_MAPPING]	= "id_mapping",
	[SIB_SLOW_CREATE_AH]	= "slow_create_ah",
	[SIB_SLOW_DESTROY_AH]	= "slow_destroy_ah",
	[SIB_FEW_AHS]		= "few_ahs",
	[SIB_STRICT_AH]		= "strict_ah",
	[SIB_AH_NEEDS_GID]	= "ah_needs_gid",
	[SIB_BOTH_VERSIONS]	= "both_versions",
	[SIB_ONLY_V1]		= "only_v1",
	[SIB_FEW_GIDS]		= "few_gids",
	[SIB_NO_ACK_DELAY]	= "no_ack_delay",
	[SIB_GRH_REQUIRED]	= "grh_required",
	[SIB_OMNI_PATH]		= "omni_path",
	[SIB_DEAD_REMOVAL]	= "dead_removal",
	[SIB_DOWN_REMOVAL]	= "down_removal",
};

#define SIB_LENGTHS	(BIT(SIB_BARE_LENGTH) | BIT(SIB_FRAME_LENGTH))
#define SIB_VERSIONS	(BIT(SIB_BOTH_VERSIONS) | BIT(SIB_ONLY_V1))
#define SIB_OF_IB	(BIT(SIB_GRH_REQUIRED) | BIT(SIB_OMNI_PATH))
#define SIB_OF_ROCE	(SIB_LENGTHS | SIB_VERSIONS | BIT(SIB_NO_HEADER_TYPE) | \
			 BIT(SIB_ALWAYS_VLAN) | BIT(SIB_DIRTY_GRH) | BIT(SIB_SEND_NEEDS_GID) | \
			 BIT(SIB_AH_NEEDS_GID) | BIT(SIB_FEW_GIDS))

/* Turns a list of names that ends in NULL into a set of &enum sib_habit. */
int sib_habits_parse(char * const *names, bool roce, u32 *habits)
{
	int habit;

	for (*habits = 0; *names; names++) {
		habit = match_string(sib_habit_names, SIB_HABITS, *names);
		if (habit < 0)
			return -EINVAL;
		*habits |= BIT(habit);
	}
	if ((*habits & (roce ? SIB_OF_IB : SIB_OF_ROCE)) || hweight32(*habits & SIB_LENGTHS) > 1 ||
	    hweight32(*habits & SIB_VERSIONS) > 1 || hweight32(*habits & SIB_OF_IB) > 1)
		return -EOPNOTSUPP;
	return 0;
}

static void sib_habits_roce(const struct sib_device *dev, const struct sib_packet *packet,
			    struct ib_wc *wc)
{
	bool sparse = sib_has(dev, SIB_SPARSE_COMPLETION);

	wc->slid = 0;
	if (sparse) {
		wc->slid = SIB_JUNK;
		wc->dlid_path_bits = SIB_JUNK;
		wc->vlan_id = SIB_JUNK;
		wc->network_hdr_type = SIB_JUNK;
		wc->src_qp = 0;
	}
	if (!sib_has(dev, SIB_NO_HEADER_TYPE)) {
		wc->wc_flags |= IB_WC_WITH_NETWORK_HDR_TYPE;
		wc->network_hdr_type = packet->network;
	}
	if (sib_has(dev, SIB_ALWAYS_VLAN)) {
		wc->wc_flags |= IB_WC_WITH_VLAN | IB_WC_WITH_SMAC;
		wc->vlan_id = SIB_NO_VLAN;
		ether_addr_copy(wc->smac, packet->smac);
	}
	if (sib_has(dev, SIB_BARE_LENGTH))
		wc->byte_len = packet->length;
	if (sib_has(dev, SIB_FRAME_LENGTH))
		wc->byte_len = sib_frame_length(packet);
}

/* Turns what an InfiniBand port would report of @packet into what this device does. */
void sib_habits_report(const struct sib_device *dev, const struct sib_packet *packet,
		       struct ib_wc *wc, union rdma_network_hdr *header)
{
	static u8 noise; /* under sib_lock */

	lockdep_assert_held(&sib_lock);

	if (dev->roce)
		sib_habits_roce(dev, packet, wc);
	if (sib_has(dev, SIB_SPARSE_COMPLETION))
		wc->port_num = SIB_JUNK;

	/* The worst that can be there: something new each time, which starts like IPv6. */
	if (sib_has(dev, SIB_DIRTY_GRH) && packet->network == RDMA_NETWORK_IPV4) {
		memset(header->reserved, ++noise, sizeof(header->reserved));
		header->reserved[0] = SIB_GRH_VERSION << 4;
	}
}
