// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Events, and each id's queue of them. conn/callback.c empties that queue. */
#include <linux/slab.h>

#include "core.h"

struct cm_event *cm_event_alloc(gfp_t gfp)
{
	struct cm_event *ev = fallible_alloc(kzalloc(sizeof(*ev), gfp));

	if (ev)
		cm_object_add(CM_OBJ_EVENT, 1);
	return ev;
}

/* Any context, unless the event has a listener. */
void cm_event_free(struct cm_event *ev)
{
	if (ev->listener)
		cm_id_unref(ev->listener);
	cm_object_add(CM_OBJ_EVENT, -1);
	kfree(ev);
}

void cm_event_kick(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (id->backlogged || id->draining || list_empty(&id->events))
		return;
	id->draining = true;
	cm_id_ref(id);
	queue_work(cm_event_wq, &id->work);
}

/* Only a change of state makes an event, so a peer cannot grow the queue. */
void cm_event_queue(struct cm_id *id, struct cm_event *ev)
{
	lockdep_assert_held(&id->lock);

	list_add_tail(&ev->item, &id->events);
	cm_event_kick(id);
}

/* mlx4, hns and qedr do not report the type in the completion, so read it from the header. */
enum rdma_network_type cm_origin_network(const struct cm_origin *from)
{
	if (from->wc.wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		return from->wc.network_hdr_type;
	if (ib_get_rdma_header_version((const void *)&from->grh) == 4)
		return RDMA_NETWORK_IPV4;
	return from->grh.next_hdr == IPPROTO_UDP ? RDMA_NETWORK_IPV6 : RDMA_NETWORK_ROCE_V1;
}

/* For a message that came over RoCE. */
bool cm_origin_is_ipv4(const struct cm_origin *from)
{
	return cm_origin_network(from) == RDMA_NETWORK_IPV4;
}
