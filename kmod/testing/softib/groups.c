// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast groups: the SA's member records, which are also the switch's forwarding table. */
#include "softib.h"

#define SIB_PORT_COUNT (SIB_MAX_DEVICES * SIB_MAX_PORTS)
#define SIB_JOIN_BITS 0x0f
#define SIB_RECEIVERS (BIT(FULLMEMBER_JOIN) | BIT(NONMEMBER_JOIN))
#define SIB_FOUNDERS (BIT(FULLMEMBER_JOIN) | BIT(SENDONLY_FULLMEMBER_JOIN))
#define SIB_BROADCAST_QKEY 0xb1b
#define SIB_EXACTLY(value) (IB_SA_EQ << 6 | (value))

#define SIB_TO_NAME (IB_SA_MCMEMBER_REC_PORT_GID | IB_SA_MCMEMBER_REC_JOIN_STATE)
#define SIB_TO_FOUND (IB_SA_MCMEMBER_REC_QKEY | IB_SA_MCMEMBER_REC_PKEY |		\
		      IB_SA_MCMEMBER_REC_SL | IB_SA_MCMEMBER_REC_FLOW_LABEL |	\
		      IB_SA_MCMEMBER_REC_TRAFFIC_CLASS)

/* An MCMemberRecord on the wire. MTU, rate and lifetime each start with a 2-bit selector. */
struct sib_member_record {
	union ib_gid mgid;
	union ib_gid port_gid;
	__be32 qkey;
	__be16 mlid;
	u8 mtu;
	u8 traffic_class;
	__be16 pkey;
	u8 rate;
	u8 packet_lifetime;
	__be32 sl_flow_hops;
	u8 scope_join_state;
};

/**
 * struct sib_group - a multicast group; under sib_lock
 * @record: what its members have in common
 * @members: how many there are; with none, the entry is free
 * @ports: each member, by &sib_port.index
 * @join_states: likewise, a set of &enum ib_sa_mc_join_states
 */
struct sib_group {
	struct sib_member_record record;
	unsigned int members;
	struct sib_port *ports[SIB_PORT_COUNT];
	u8 join_states[SIB_PORT_COUNT];
};

/* By LID. */
static struct sib_group sib_groups[SIB_MAX_GROUPS];

static void sib_group_set(struct sib_group *group, struct sib_port *port, u8 join_state)
{
	int change = !!join_state - !!group->join_states[port->index];

	lockdep_assert_held(&sib_lock);

	sib_count(SIB_SA_GROUPS, !!(group->members + change) - !!group->members);
	sib_count(SIB_SA_MEMBERS, change);
	group->members += change;
	group->join_states[port->index] = join_state;
	group->ports[port->index] = join_state ? port : NULL;
}

/* With no @mgid, finds a free entry. */
static struct sib_group *sib_group_find(const union ib_gid *mgid)
{
	struct sib_group *group;

	for (group = sib_groups; group < sib_groups + SIB_MAX_GROUPS; group++)
		if (mgid ? group->members && !memcmp(&group->record.mgid, mgid, sizeof(*mgid)) :
			   !group->members)
			return group;
	return NULL;
}

/* IPoIB's broadcast group of a partition, which an administrator would have set up. */
static bool sib_is_broadcast(const union ib_gid *mgid)
{
	return (be64_to_cpu(mgid->global.subnet_prefix) & 0xfff0ffff0000ffffULL) ==
	       0xff10401b00000000ULL && be64_to_cpu(mgid->global.interface_id) == U32_MAX;
}

/* Describe a new group in a free entry, which stays free until it has a member. */
static u16 sib_group_found(struct sib_group *group, ib_sa_comp_mask given,
			   const struct sib_member_record *asked)
{
	struct sib_member_record *record = &group->record;
	u16 mlid = SIB_FIRST_MLID + (group - sib_groups);

	if (sib_is_broadcast(&asked->mgid)) {
		*record = (struct sib_member_record) {
			.mgid = asked->mgid,
			.qkey = cpu_to_be32(SIB_BROADCAST_QKEY),
			.pkey = cpu_to_be16(asked->mgid.raw[4] << 8 | asked->mgid.raw[5]),
		};
	} else {
		if (!(asked->scope_join_state & SIB_FOUNDERS))
			return SIB_SA_INVALID;
		if ((given & SIB_TO_FOUND) != SIB_TO_FOUND)
			return SIB_SA_INCOMPLETE;
		*record = *asked;
	}

	/* A GID of zero leaves the choice to the SA, which signs it. */
	if (!memchr_inv(&record->mgid, 0, sizeof(record->mgid))) {
		record->mgid.global.subnet_prefix = cpu_to_be64(0xff12a01bfe800000ULL);
		record->mgid.global.interface_id = cpu_to_be64(mlid);
	}
	record->mlid = cpu_to_be16(mlid);
	record->mtu = SIB_EXACTLY(SIB_MTU);
	record->rate = SIB_EXACTLY(SIB_RATE);
	record->packet_lifetime = SIB_EXACTLY(SIB_PACKET_LIFETIME);
	return record->mgid.raw[0] == 0xff ? 0 : SIB_SA_INVALID_GID;
}

static bool sib_group_admits(const struct sib_group *group, const struct sib_port *port,
			     ib_sa_comp_mask given, const struct sib_member_record *asked)
{
	u16 pkey = be16_to_cpu(group->record.pkey) | SIB_PKEY_FULL;

	if ((given & IB_SA_MCMEMBER_REC_QKEY) && asked->qkey != group->record.qkey)
		return false;
	if ((given & IB_SA_MCMEMBER_REC_PKEY) && !sib_pkeys_match(be16_to_cpu(asked->pkey), pkey))
		return false;
	return sib_port_match_pkey(port, pkey) >= 0;
}

/* A port can speak only for itself. */
static u16 sib_member_check(struct sib_port *port, ib_sa_comp_mask given,
			    const struct sib_member_record *asked)
{
	if ((given & SIB_TO_NAME) != SIB_TO_NAME)
		return SIB_SA_INCOMPLETE;
	if (sib_port_by_gid(&asked->port_gid) != port)
		return SIB_SA_INVALID_GID;
	return asked->scope_join_state & SIB_JOIN_BITS ? 0 : SIB_SA_INVALID;
}

static void sib_member_describe(const struct sib_group *group, const struct sib_port *port,
				u8 join_state, struct sib_member_record *record)
{
	*record = group->record;
	record->port_gid = port->gid;
	record->scope_join_state = record->mgid.raw[1] << 4 | join_state;
}

u16 sib_group_join(struct sib_port *port, ib_sa_comp_mask given, void *record)
{
	struct sib_member_record *asked = record;
	u16 status = sib_member_check(port, given, asked);
	struct sib_group *group;
	u8 join_state;

	if (status)
		return status;

	group = sib_group_find(&asked->mgid);
	if (!group) {
		group = sib_group_find(NULL);
		status = group ? sib_group_found(group, given, asked) : SIB_SA_NO_RESOURCES;
		if (status)
			return status;
	}
	if (!sib_group_admits(group, port, given, asked))
		return SIB_SA_INVALID;

	join_state = group->join_states[port->index] | (asked->scope_join_state & SIB_JOIN_BITS);
	sib_group_set(group, port, join_state);
	sib_member_describe(group, port, join_state, asked);
	return 0;
}

u16 sib_group_leave(struct sib_port *port, ib_sa_comp_mask given, void *record)
{
	struct sib_member_record *asked = record;
	struct sib_group *group = sib_group_find(&asked->mgid);
	u16 status = sib_member_check(port, given, asked);
	u8 leaving;

	if (status)
		return status;
	leaving = group ? group->join_states[port->index] & asked->scope_join_state : 0;
	if (!leaving)
		return SIB_SA_INVALID;

	sib_group_set(group, port, group->join_states[port->index] & ~leaving);
	sib_member_describe(group, port, leaving, asked);
	return 0;
}

/* The port has gone from the subnet. */
void sib_groups_drop(struct sib_port *port)
{
	unsigned int i;

	for (i = 0; i < SIB_MAX_GROUPS; i++)
		sib_group_set(&sib_groups[i], port, 0);
}

/* For any packet whose LID is not that of a port. */
void sib_group_deliver(struct sib_packet *packet)
{
	unsigned int i, index = packet->dlid - SIB_FIRST_MLID;

	lockdep_assert_held(&sib_lock);

	if (index >= SIB_MAX_GROUPS || !sib_groups[index].members || !packet->global ||
	    packet->dest_qp != IB_MULTICAST_QPN) {
		sib_count(SIB_NO_ROUTE, 1);
		return;
	}
	for (i = 0; i < SIB_PORT_COUNT; i++)
		if (sib_groups[index].join_states[i] & SIB_RECEIVERS)
			sib_port_receive(sib_groups[index].ports[i], packet);
}
