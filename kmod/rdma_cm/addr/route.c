// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a resolved address to a path record. On InfiniBand the subnet
 * administrator (SA) supplies it; on RoCE it is built from the interface.
 */
#include <linux/slab.h>
#include <net/route.h>
#include <rdma/rdma_cm_ib.h>

#include "addr.h"

/* A path for CM messages, and for a routed connection, one for data each way. */
#define CMA_MAX_PATHS 3

static int cma_path_store(struct sa_path_rec **slot, const struct sa_path_rec *path)
{
	kfree(*slot);
	*slot = fallible_alloc(kmemdup(path, sizeof(*path), hawser_gfp()));
	return *slot ? 0 : -ENOMEM;
}

static int cma_route_set(struct cma_id *id, const struct sa_path_rec *path)
{
	int ret = cma_path_store(&id->pub.route.path_rec, path);

	id->pub.route.num_pri_alt_paths = !ret;
	return ret;
}

static void cma_path_query_done(int status, struct sa_path_rec *paths,
				compat_sa_path_count count, void *context)
{
	struct cma_sa_query *query = cma_sa_claim(context);

	if (!query)
		return;

	query->status = status;
	if (!status) {
		query->count = min_t(unsigned int, count, CMA_MAX_PATHS);
		memcpy(query->paths, paths, query->count * sizeof(*paths));
	}
	cma_sa_complete(query, CMA_PENDING_ROUTE);
}

static ib_sa_comp_mask cma_path_template(struct cma_id *id, struct sa_path_rec *path)
{
	ib_sa_comp_mask mask = IB_SA_PATH_REC_SERVICE_ID | IB_SA_PATH_REC_SGID |
			       IB_SA_PATH_REC_DGID | IB_SA_PATH_REC_PKEY |
			       IB_SA_PATH_REC_REVERSIBLE | IB_SA_PATH_REC_NUMB_PATH;
	union cma_addr *src = cma_src(id);

	*path = (struct sa_path_rec) {
		.rec_type = rdma_cap_opa_ah(id->pub.device, id->pub.port_num) ?
			    SA_PATH_REC_TYPE_OPA : SA_PATH_REC_TYPE_IB,
		.service_id = rdma_get_service_id(&id->pub, &cma_dst(id)->sa),
		.pkey = cpu_to_be16(ib_addr_get_pkey(cma_link(id))),
		.reversible = 1,
		.numb_path = 1,
	};
	rdma_read_gids(&id->pub, &path->sgid, &path->dgid);

	if (cma_family(id) == AF_INET) {
		path->qos_class = cpu_to_be16(max_t(int, id->options.tos, 0));
		return mask | IB_SA_PATH_REC_QOS_CLASS;
	}
	path->traffic_class = ip6_tclass(cma_family(id) == AF_IB ? src->ib.sib_flowinfo :
								   src->in6.sin6_flowinfo);
	return mask | IB_SA_PATH_REC_TRAFFIC_CLASS;
}

static int cma_path_query_send(struct cma_sa_query *query, void *context, const void *arg)
{
	const unsigned long *timeout_ms = arg;
	struct cma_id *id = query->id;
	struct sa_path_rec template;
	ib_sa_comp_mask mask = cma_path_template(id, &template);

	return ib_sa_path_rec_get(&cma_sa_client, id->pub.device, id->pub.port_num, &template,
				  mask, *timeout_ms, GFP_KERNEL, cma_path_query_done, context,
				  &query->sa_query);
}

int cma_route_by_sa(struct cma_id *id, unsigned long timeout_ms)
{
	return cma_sa_start(id, struct_size(id->query, paths, CMA_MAX_PATHS), cma_path_query_send,
			    &timeout_ms);
}

static int cma_path_query_apply(struct cma_id *id, const struct cma_sa_query *query)
{
	struct rdma_route *route = &id->pub.route;
	int ret = query->status;
	unsigned int i;

	for (i = 0; !ret && i < query->count; i++) {
		const struct sa_path_rec *path = &query->paths[i];

		if (!path->flags || (path->flags & IB_PATH_GMP))
			ret = cma_route_set(id, path);
		else if (path->flags & IB_PATH_INBOUND)
			ret = cma_path_store(&route->path_rec_inbound, path);
		else if (path->flags & IB_PATH_OUTBOUND)
			ret = cma_path_store(&route->path_rec_outbound, path);
		else
			ret = -EINVAL;
	}

	if (!ret && !route->path_rec)
		ret = -EINVAL;
	if (ret)
		cma_route_free(id);
	return ret;
}

bool cma_route_report(struct cma_id *id, struct rdma_cm_event *event)
{
	struct mem_cgroup *outer = set_active_memcg(id->memcg);

	lockdep_assert_held(&id->lock);

	if (id->query)
		event->status = cma_path_query_apply(id, id->query);
	set_active_memcg(outer);
	cma_sa_free(id);

	cma_set_state(id, event->status ? CMA_ADDR_RESOLVED : CMA_ROUTE_RESOLVED);
	event->event = event->status ? RDMA_CM_EVENT_ROUTE_ERROR :
				       RDMA_CM_EVENT_ROUTE_RESOLVED;
	return true;
}

/* On Ethernet, the service level stands for the priority that a frame gets. */
static u8 cma_service_level(struct net_device *netdev, u8 tos)
{
	u32 priority = rt_tos2priority(tos);
	struct list_head *iter = &netdev->adj_list.lower;
	struct net_device *real;

	/* For a bond or the like, its first lower device decides. */
	if (!is_vlan_dev(netdev))
		netdev = netdev_next_lower_dev_rcu(netdev, &iter) ?: netdev;

	real = rdma_vlan_dev_real_dev(netdev) ?: netdev;
	if (real->num_tc)
		return netdev_get_prio_tc_map(real, priority);
	if (real == netdev)
		return 0;
	return (vlan_dev_get_egress_qos_mask(netdev, priority) & VLAN_PRIO_MASK) >>
	       VLAN_PRIO_SHIFT;
}

/* RoCE v2 derives its UDP source port from this, which spreads flows over links. */
static __be32 cma_flow_label(struct cma_id *id)
{
	const __be32 mask = cpu_to_be32(IB_GRH_FLOWLABEL_MASK);
	union cma_addr *src = cma_src(id);

	if (cma_family(id) == AF_INET6 && (src->in6.sin6_flowinfo & mask))
		return src->in6.sin6_flowinfo & mask;
	return cpu_to_be32(cma_addr_port(src) * 31 + cma_addr_port(cma_dst(id))) & mask;
}

/* What address resolution found out about the next hop. */
static void cma_path_set_link(struct cma_id *id, struct sa_path_rec *path)
{
	struct rdma_dev_addr *link = cma_link(id);
	/* Behind a router, only RoCE v2 will do. */
	enum ib_gid_type type = max(id->gid_type, ib_network_to_gid_type(link->network));

	path->rec_type = sa_conv_gid_to_pathrec_type(type);
	path->roce.route_resolved = true;
	sa_path_set_dmac(path, link->dst_dev_addr);
}

int cma_route_by_netdev(struct cma_id *id, unsigned long timeout_ms)
{
	const struct cma_options *options = &id->options;
	struct rdma_dev_addr *link = cma_link(id);
	struct net_device *netdev;
	struct sa_path_rec path = {
		.reversible = 1,
		.pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		.hop_limit = link->hoplimit,
		.traffic_class = options->tos >= 0 ? options->tos :
			READ_ONCE(cma_defaults(id->dev, id->pub.port_num)->tos),
		.mtu_selector = IB_SA_EQ,
		.rate = IB_RATE_PORT_CURRENT,
		.rate_selector = IB_SA_EQ,
		/* The peer makes its ACK timeout from this, so give it ours. */
		.packet_life_time = options->ack_timeout > 0 ?
			options->ack_timeout - 1 : COMPAT_ROCE_PACKET_LIFETIME,
		.packet_life_time_selector = IB_SA_EQ,
	};
	int ret;

	rcu_read_lock();
	netdev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (netdev) {
		path.mtu = iboe_get_mtu(READ_ONCE(netdev->mtu));
		path.sl = cma_service_level(netdev, path.traffic_class);
	}
	rcu_read_unlock();
	if (!netdev)
		return -ENODEV;
	if (!path.mtu)
		return -EINVAL;

	rdma_read_gids(&id->pub, &path.sgid, &path.dgid);
	cma_path_set_link(id, &path);
	if (rdma_protocol_roce_udp_encap(id->pub.device, id->pub.port_num))
		path.flow_label = cma_flow_label(id);

	ret = cma_route_set(id, &path);
	if (ret)
		return ret;
	cma_neighbour_watch(id);
	cma_post_result(id, CMA_PENDING_ROUTE);
	return 0;
}

static int cma_route_given(struct cma_id *id, struct sa_path_rec path)
{
	struct rdma_dev_addr *link = cma_link(id);
	struct net_device *netdev;

	if (rdma_protocol_roce(id->pub.device, id->pub.port_num)) {
		netdev = dev_get_by_index(link->net, link->bound_dev_if);
		if (!netdev)
			return -ENODEV;
		dev_put(netdev);
		cma_path_set_link(id, &path);
	}
	return cma_route_set(id, &path);
}

/**
 * rdma_set_ib_path() - supply a path instead of resolving one
 * @cm_id: an id whose address is resolved
 * @path_rec: the path, which is copied
 *
 * The id can connect at once, and there is no event.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno.
 */
int rdma_set_ib_path(struct rdma_cm_id *cm_id, struct sa_path_rec *path_rec)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret = -EINVAL;

	cma_lock(id);
	if (id->state == CMA_ADDR_RESOLVED)
		ret = cma_route_given(id, *path_rec);
	if (!ret)
		cma_set_state(id, CMA_ROUTE_RESOLVED);
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_set_ib_path);
