// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the id or name of an InfiniBand service to its address, if ib_core can ask for that. */
#include <linux/slab.h>

#include "addr.h"

#ifdef HAVE_SERVICE_RECORDS

#define CMA_SERVICE_TIMEOUT_MS 2000

/* This runs on the port's MAD thread, which must not wait for the id's cgroup. */
static void cma_service_found(int status, struct sa_service_rec *records, unsigned int count,
			      void *context)
{
	struct cma_sa_query *query = cma_sa_claim(context);

	if (!query)
		return;

	query->status = status ?: count ? 0 : -ENOENT;
	if (!query->status) {
		query->count = count;
		query->records = fallible_alloc(kmemdup_array(records, count, sizeof(*records),
							      GFP_KERNEL | __GFP_NOWARN));
	}
	cma_sa_complete(query, CMA_PENDING_SERVICE);
}

static int cma_service_send(struct cma_sa_query *query, void *context, const void *arg)
{
	const struct rdma_ucm_ib_service *wanted = arg;
	struct rdma_cm_id *pub = &query->id->pub;
	struct sa_service_rec model = {};
	ib_sa_comp_mask mask = 0;

	if (wanted->flags & RDMA_USER_CM_IB_SERVICE_FLAG_NAME) {
		mask |= IB_SA_SERVICE_REC_SERVICE_NAME;
		strscpy(model.name, wanted->service_name, sizeof(model.name));
	}
	if (wanted->flags & RDMA_USER_CM_IB_SERVICE_FLAG_ID) {
		mask |= IB_SA_SERVICE_REC_SERVICE_ID;
		model.id = cpu_to_be64(wanted->service_id);
	}
	return ib_sa_service_rec_get(&cma_sa_client, pub->device, pub->port_num, &model, mask,
				     CMA_SERVICE_TIMEOUT_MS, GFP_KERNEL, cma_service_found,
				     context, &query->sa_query);
}

/* Copy all records, charged to the id's cgroup, and make the first the destination. */
static int cma_service_apply(struct cma_id *id, const struct cma_sa_query *query)
{
	const struct sa_service_rec *first = query->records;
	struct rdma_route *route = &id->pub.route;
	union cma_addr dst = {};

	if (first)
		route->service_recs = fallible_alloc(kmemdup_array(first, query->count,
								   sizeof(*first),
								   hawser_gfp() | __GFP_NOWARN));
	if (!route->service_recs)
		return -ENOMEM;
	route->num_service_recs = query->count;

	dst.ib.sib_family = AF_IB;
	dst.ib.sib_pkey = first->pkey;
	dst.ib.sib_sid = first->id;
	memcpy(&dst.ib.sib_addr, first->gid, sizeof(first->gid));
	cma_port_set_addr(id, cma_dst(id), &dst);
	rdma_addr_set_dgid(cma_link(id), (union ib_gid *)&dst.ib.sib_addr);
	ib_addr_set_pkey(cma_link(id), be16_to_cpu(first->pkey));
	return 0;
}

bool cma_service_report(struct cma_id *id, struct rdma_cm_event *event)
{
	struct mem_cgroup *outer = set_active_memcg(id->memcg);

	lockdep_assert_held(&id->lock);

	event->status = id->query->status ?: cma_service_apply(id, id->query);
	set_active_memcg(outer);
	cma_sa_free(id);

	cma_set_state(id, event->status ? CMA_ADDR_BOUND : CMA_ADDRINFO_RESOLVED);
	event->event = event->status ? RDMA_CM_EVENT_ADDRINFO_ERROR :
				       RDMA_CM_EVENT_ADDRINFO_RESOLVED;
	return true;
}

/**
 * rdma_resolve_ib_service() - ask the subnet administrator who offers a service
 * @cm_id: an id that is bound to a port
 * @ibs: the service's id, its name or both, as its flags say
 *
 * The event is ADDRINFO_RESOLVED or ADDRINFO_ERROR. After the former the id's route
 * has all records, the first is its destination, and rdma_resolve_route() may follow.
 * After the latter it is still bound.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno and there will be no event. -EOPNOTSUPP means that
 * the port has no subnet administrator.
 */
int rdma_resolve_ib_service(struct rdma_cm_id *cm_id, struct rdma_ucm_ib_service *ibs)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret;

	cma_lock(id);
	if (id->state != CMA_ADDR_BOUND || !id->dev)
		ret = -EINVAL;
	else if (!rdma_cap_ib_sa(cm_id->device, cm_id->port_num))
		ret = -EOPNOTSUPP;
	else
		ret = cma_sa_start(id, sizeof(struct cma_sa_query), cma_service_send, ibs);
	if (!ret)
		cma_set_state(id, CMA_ADDRINFO_QUERY);
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_resolve_ib_service);

#else

bool cma_service_report(struct cma_id *id, struct rdma_cm_event *event)
{
	return false;
}

#endif
