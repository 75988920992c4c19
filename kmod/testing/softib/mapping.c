// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The id_mapping habit. An adapter whose functions share one QP 1 gives each of
 * their communication ids another for the wire, so that answers find their way.
 * It knows nothing of the CM's states, and goes by the kind of each message.
 */
#include <linux/slab.h>
#include <rdma/ib_cm.h>

#include "softib.h"

/* How long a mapping outlasts the message that releases it. */
#define SIB_MAPPING_GRACE (30 * HZ)

/**
 * struct sib_mapping - one id; under sib_lock
 * @own: as the CM knows it
 * @wire: as its peer does
 * @released: a message has ended the connection
 * @expires: in jiffies, once @released
 */
struct sib_mapping {
	u32 own;
	u32 wire;
	bool released;
	unsigned long expires;
};

/**
 * struct sib_cm_start - how a CM message starts
 * @mad: the common header
 * @sender: the sender's id; in a SIDR_REP the receiver's
 * @receiver: the receiver's id
 * @unused: of no interest here
 * @reason: of a REJ
 */
struct sib_cm_start {
	struct ib_mad_hdr mad;
	__be32 sender;
	__be32 receiver;
	__be16 unused;
	__be16 reason;
};

static void sib_mapping_free(struct sib_device *dev, struct sib_mapping *mapping)
{
	xa_erase(&dev->own_ids, mapping->own);
	xa_erase(&dev->wire_ids, mapping->wire);
	sib_count(SIB_MAPPINGS, -!mapping->released);
	kfree(mapping);
}

static struct sib_mapping *sib_mapping_find(struct sib_device *dev, struct xarray *ids, __be32 id)
{
	struct sib_mapping *mapping = xa_load(ids, be32_to_cpu(id));

	if (!mapping || !mapping->released || time_before(jiffies, mapping->expires))
		return mapping;
	sib_mapping_free(dev, mapping);
	return NULL;
}

/* The first id on the wire is 0, which no CM would choose. */
static struct sib_mapping *sib_mapping_add(struct sib_device *dev, __be32 own)
{
	const gfp_t gfp = GFP_ATOMIC | __GFP_NOWARN;
	struct sib_mapping *mapping = kzalloc(sizeof(*mapping), gfp);

	if (!mapping)
		return NULL;
	mapping->own = be32_to_cpu(own);
	mapping->wire = dev->next_wire_id++;
	sib_count(SIB_MAPPINGS, 1);
	if (xa_insert(&dev->own_ids, mapping->own, mapping, gfp) ||
	    xa_insert(&dev->wire_ids, mapping->wire, mapping, gfp)) {
		sib_mapping_free(dev, mapping);
		return NULL;
	}
	return mapping;
}

static void sib_mapping_release(struct sib_mapping *mapping)
{
	sib_count(SIB_MAPPINGS, -!mapping->released);
	mapping->released = true;
	mapping->expires = jiffies + SIB_MAPPING_GRACE;
}

static bool sib_withdraws(int kind, const struct sib_cm_start *message)
{
	return kind == SIB_CM_REJ && be16_to_cpu(message->reason) == IB_CM_REJ_TIMEOUT;
}

/* Rewrites a packet that @dev sends. Returns false if it is to be dropped. */
bool sib_mapping_out(struct sib_device *dev, struct sib_packet *packet)
{
	const u32 makers = BIT(SIB_CM_REQ) | BIT(SIB_CM_REP) | BIT(SIB_CM_MRA) |
			   BIT(SIB_CM_SIDR_REQ);
	struct sib_cm_start *message = (void *)packet->data;
	int kind = sib_cm_kind(packet);
	struct sib_mapping *mapping;

	lockdep_assert_held(&sib_lock);

	if (kind < 0 || kind == SIB_CM_SIDR_REP ||
	    (kind == SIB_CM_REJ && !sib_withdraws(kind, message)))
		return true;

	mapping = sib_mapping_find(dev, &dev->own_ids, message->sender);
	if (!mapping && ((makers & BIT(kind)) || kind == SIB_CM_REJ))
		mapping = sib_mapping_add(dev, message->sender);
	if (!mapping)
		return false;

	message->sender = cpu_to_be32(mapping->wire);
	if (kind == SIB_CM_DREQ)
		sib_mapping_release(mapping);
	return true;
}

/* The same for a packet that has come for @dev. */
bool sib_mapping_in(struct sib_device *dev, struct sib_packet *packet)
{
	struct sib_cm_start *message = (void *)packet->data;
	int kind = sib_cm_kind(packet);
	struct sib_mapping *mapping;
	__be32 *id;

	lockdep_assert_held(&sib_lock);

	if (kind < 0 || kind == SIB_CM_REQ || kind == SIB_CM_SIDR_REQ)
		return true;

	id = kind == SIB_CM_SIDR_REP ? &message->sender : &message->receiver;
	mapping = sib_mapping_find(dev, &dev->wire_ids, *id);
	if (!mapping)
		return !dev->roce && sib_withdraws(kind, message);

	*id = cpu_to_be32(mapping->own);
	if (kind == SIB_CM_DREQ || kind == SIB_CM_REJ)
		sib_mapping_release(mapping);
	return true;
}

/* Leaves both tables empty, and so without memory. */
void sib_mappings_drop(struct sib_device *dev)
{
	struct sib_mapping *mapping;
	unsigned long own;

	lockdep_assert_held(&sib_lock);

	xa_for_each(&dev->own_ids, own, mapping)
		sib_mapping_free(dev, mapping);
}
