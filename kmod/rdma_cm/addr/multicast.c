// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Multicast groups. On InfiniBand the subnet administrator (SA) admits members;
 * on RoCE the IP stack announces the membership, and the member record is built here.
 */
#include <linux/igmp.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "addr.h"

#define CMA_MULTICAST_QPN 0xffffff

/**
 * struct cma_group - an id's membership; under cma_id.lock
 * @item: in cma_id.groups, newest first
 * @changed_item: in cma_id.changed_groups while its event is pending
 * @id: the member; constant
 * @addr: the group; constant
 * @context: the consumer's; constant
 * @join_state: a set of &enum ib_sa_mc_join_states; constant
 * @sa: the SA's handle, or NULL
 * @igmp_ifindex: where the IP stack has joined for us, or 0
 * @left: it is in neither list, though the SA may still answer
 * @status: the result of joining, or why the membership has lapsed
 * @rec: the group's parameters
 */
struct cma_group {
	struct list_head item;
	struct list_head changed_item;
	struct cma_id *id;
	union cma_addr addr;
	void *context;
	u8 join_state;
	struct ib_sa_multicast *sa;
	int igmp_ifindex;
	bool left;
	int status;
	struct ib_sa_mcmember_rec rec;
};

static void cma_group_changed(struct cma_group *group, int status)
{
	lockdep_assert_held(&group->id->lock);
	if (group->left)
		return;

	group->status = status;
	if (list_empty(&group->changed_item))
		list_add_tail(&group->changed_item, &group->id->changed_groups);
	cma_post(group->id, CMA_PENDING_GROUP);
}

static int cma_group_sa_done(int status, struct ib_sa_multicast *sa)
{
	struct cma_group *group = sa->context;
	struct cma_id *id = group->id;

	cma_lock(id);
	group->rec = sa->rec;
	cma_group_changed(group, status ?: cma_qkey_agree(id, be32_to_cpu(sa->rec.qkey)));
	cma_unlock(id);
	return 0;
}

/* The wildcard stays zero, which asks the SA to make a new group. */
static void cma_sa_mgid(struct cma_id *id, const union cma_addr *addr, union ib_gid *mgid)
{
	const struct in6_addr *ip6 = &addr->in6.sin6_addr;
	u8 hw[MAX_ADDR_LEN];

	memset(mgid, 0, sizeof(*mgid));
	if (cma_addr_is_any(addr))
		return;

	if (addr->sa.sa_family == AF_IB) {
		memcpy(mgid, &addr->ib.sib_addr, sizeof(*mgid));
		return;
	}
	/* This prefix, in any scope, is an MGID that the SA has made. */
	if (addr->sa.sa_family == AF_INET6 &&
	    (ip6->s6_addr32[0] & htonl(0xfff0ffff)) == htonl(0xff10a01b)) {
		memcpy(mgid, ip6, sizeof(*mgid));
		return;
	}

	/* IPoIB's mapping gives a QP number and an MGID, with its signature in it. */
	if (addr->sa.sa_family == AF_INET6)
		ipv6_ib_mc_map(ip6, cma_link(id)->broadcast, hw);
	else
		ip_ib_mc_map(addr->in.sin_addr.s_addr, cma_link(id)->broadcast, hw);
	memcpy(mgid, hw + 4, sizeof(*mgid));
	if (id->pub.ps == RDMA_PS_UDP)
		mgid->raw[3] = 0x01;
}

int cma_join_by_sa(struct cma_id *id, struct cma_group *group)
{
	ib_sa_comp_mask mask = IB_SA_MCMEMBER_REC_MGID | IB_SA_MCMEMBER_REC_PORT_GID |
			       IB_SA_MCMEMBER_REC_JOIN_STATE | IB_SA_MCMEMBER_REC_QKEY |
			       IB_SA_MCMEMBER_REC_PKEY | IB_SA_MCMEMBER_REC_SL |
			       IB_SA_MCMEMBER_REC_TRAFFIC_CLASS | IB_SA_MCMEMBER_REC_FLOW_LABEL;
	struct ib_sa_mcmember_rec *rec = &group->rec;
	struct ib_sa_multicast *sa;
	union ib_gid broadcast;
	int ret;

	/* A new group inherits the parameters of the interface's broadcast group. */
	ib_addr_get_mgid(cma_link(id), &broadcast);
	ret = ib_sa_get_mcmember_rec(id->pub.device, id->pub.port_num, &broadcast, rec);
	if (!ret && !id->qkey)
		ret = cma_qkey_default(id);
	if (ret)
		return ret;

	cma_sa_mgid(id, &group->addr, &rec->mgid);
	rdma_read_gids(&id->pub, &rec->port_gid, NULL);
	rec->join_state = group->join_state;
	rec->qkey = cpu_to_be32(id->qkey);
	rec->pkey = cpu_to_be16(ib_addr_get_pkey(cma_link(id)));
	if (id->pub.ps == RDMA_PS_IPOIB)
		mask |= IB_SA_MCMEMBER_REC_MTU | IB_SA_MCMEMBER_REC_MTU_SELECTOR |
			IB_SA_MCMEMBER_REC_RATE | IB_SA_MCMEMBER_REC_RATE_SELECTOR |
			IB_SA_MCMEMBER_REC_HOP_LIMIT;

	sa = fallible_ptr(ib_sa_join_multicast(&cma_sa_client, id->pub.device, id->pub.port_num,
					       rec, mask, GFP_KERNEL, cma_group_sa_done, group));
	if (IS_ERR(sa))
		return PTR_ERR(sa);
	group->sa = sa;
	return 0;
}

static int cma_igmp(struct cma_group *group, int ifindex, bool join)
{
	__be32 addr = group->addr.in.sin_addr.s_addr;
	struct in_device *in_dev = NULL;
	struct net_device *netdev;

	rtnl_lock();
	netdev = __dev_get_by_index(cma_link(group->id)->net, ifindex);
	if (netdev)
		in_dev = __in_dev_get_rtnl(netdev);
	if (in_dev && join)
		ip_mc_inc_group(in_dev, addr);
	else if (in_dev)
		ip_mc_dec_group(in_dev, addr);
	rtnl_unlock();

	group->igmp_ifindex = in_dev && join ? ifindex : 0;
	return in_dev ? 0 : -ENODEV;
}

static enum ib_gid_type cma_group_gid_type(struct cma_id *id)
{
	return READ_ONCE(cma_defaults(id->dev, id->pub.port_num)->gid_type);
}

int cma_join_by_netdev(struct cma_id *id, struct cma_group *group)
{
	bool over_ip = cma_group_gid_type(id) == IB_GID_TYPE_ROCE_UDP_ENCAP;
	struct ib_sa_mcmember_rec *rec = &group->rec;
	struct rdma_dev_addr *link = cma_link(id);
	bool v4 = group->addr.sa.sa_family == AF_INET;
	struct net_device *netdev;
	int ret = 0;

	if (cma_addr_is_zero(&group->addr))
		return -EINVAL;

	netdev = dev_get_by_index(link->net, link->bound_dev_if);
	if (!netdev)
		return -ENODEV;
	rec->mtu = iboe_get_mtu(READ_ONCE(netdev->mtu));
	dev_put(netdev);

	/* Not EOPNOTSUPP: applications get this very number from Linux. */
	if (over_ip && !v4)
		return -ENOTSUPP;
	if (!rec->mtu)
		return -EINVAL;
	if (over_ip && group->join_state != BIT(SENDONLY_FULLMEMBER_JOIN))
		ret = cma_igmp(group, link->bound_dev_if, true);
	if (ret)
		return ret;

	if (!cma_addr_is_any(&group->addr)) {
		rdma_ip2gid(&group->addr.sa, &rec->mgid);
		/* RoCE v1 has no IPv4 header, and needs a GID that says multicast. */
		if (v4 && !over_ip)
			rec->mgid.global.subnet_prefix = cpu_to_be64(0xff0eULL << 48);
	}
	rdma_read_gids(&id->pub, &rec->port_gid, NULL);
	rec->pkey = cpu_to_be16(IB_DEFAULT_PKEY_FULL);
	rec->rate = IB_RATE_PORT_CURRENT;
	rec->hop_limit = over_ip ? IPV6_DEFAULT_HOPLIMIT : 1;
	if (!id->qkey)
		cma_qkey_default(id);

	cma_group_changed(group, 0);
	return 0;
}

static void cma_group_describe(struct cma_id *id, struct cma_group *group,
			       struct rdma_cm_event *event)
{
	struct rdma_ud_param *ud = &event->param.ud;
	struct net_device *netdev;

	ud->private_data = group->context;
	event->event = RDMA_CM_EVENT_MULTICAST_ERROR;
	event->status = group->status;
	if (event->status)
		return;

	netdev = dev_get_by_index(cma_link(id)->net, cma_link(id)->bound_dev_if);
	event->status = ib_init_ah_from_mcmember(id->pub.device, id->pub.port_num,
						 &group->rec, netdev,
						 cma_group_gid_type(id), &ud->ah_attr);
	dev_put(netdev);
	if (event->status)
		return;

	event->event = RDMA_CM_EVENT_MULTICAST_JOIN;
	ud->qp_num = CMA_MULTICAST_QPN;
	ud->qkey = id->qkey;
}

/* Fill in the oldest pending event of a group. If true, call cma_group_reported() later. */
bool cma_group_report(struct cma_id *id, struct rdma_cm_event *event)
{
	struct cma_group *group;

	lockdep_assert_held(&id->lock);

	group = list_first_entry_or_null(&id->changed_groups, struct cma_group, changed_item);
	if (!group)
		return false;

	list_del_init(&group->changed_item);
	cma_group_describe(id, group, event);
	id->reporter = current;
	WRITE_ONCE(id->reporting_group, group);
	/* No work is queued, since the caller loops until nothing is pending. */
	if (!list_empty(&id->changed_groups))
		set_bit(CMA_PENDING_GROUP, &id->pending);
	return true;
}

void cma_group_reported(struct cma_id *id, struct rdma_cm_event *event)
{
	rdma_destroy_ah_attr(&event->param.ud.ah_attr);

	cma_lock(id);
	WRITE_ONCE(id->reporting_group, NULL);
	cma_unlock(id);

	/* Pairs with the barrier in the wait of cma_leave(). */
	smp_mb();
	wake_up_var(&id->reporting_group);
}

static bool cma_group_in_handler(struct cma_id *id, const struct cma_group *group)
{
	bool in_handler;

	cma_lock(id);
	in_handler = id->reporting_group == group && id->reporter != current;
	cma_unlock(id);
	return in_handler;
}

/* Leave the newest group for which @match holds. Returns false if there is none. */
static bool cma_leave(struct cma_id *id,
		      bool (*match)(const struct cma_group *group, const void *key),
		      const void *key)
{
	struct cma_group *group;
	bool found = false;

	cma_lock(id);
	list_for_each_entry(group, &id->groups, item) {
		found = !match || match(group, key);
		if (found) {
			list_del(&group->item);
			list_del(&group->changed_item);
			group->left = true;
			break;
		}
	}
	cma_unlock(id);
	if (!found)
		return false;

	/* The consumer may free its context once we return. */
	if (cma_group_in_handler(id, group))
		wait_var_event(&id->reporting_group, READ_ONCE(id->reporting_group) != group);

	if (group->sa)
		ib_sa_free_multicast(group->sa);
	if (group->igmp_ifindex)
		cma_igmp(group, group->igmp_ifindex, false);
	kfree(group);
	cma_object_add(CMA_OBJ_GROUP, -1);
	return true;
}

void cma_groups_leave(struct cma_id *id)
{
	while (!list_empty(&id->groups))
		cma_leave(id, NULL, NULL);
}

static bool cma_group_has_addr(const struct cma_group *group, const void *addr)
{
	return !memcmp(&group->addr, addr, rdma_addr_size(addr));
}

/**
 * rdma_leave_multicast() - leave a multicast group
 * @cm_id: the member
 * @addr: as given to rdma_join_multicast()
 *
 * There is no event for the group afterwards: this waits for one that is in the
 * handler, unless that is where it is called from.
 *
 * Context: May sleep.
 */
void rdma_leave_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr)
{
	cma_leave(to_cma_id(cm_id), cma_group_has_addr, addr);
}
EXPORT_SYMBOL(rdma_leave_multicast);

static bool cma_group_has_context(const struct cma_group *group, const void *context)
{
	return group->context == context;
}

/**
 * rdma_cm_leave_group() - rdma_leave_multicast() for an id that may have joined twice
 * @cm_id: the member
 * @context: as given to rdma_join_multicast()
 */
void rdma_cm_leave_group(struct rdma_cm_id *cm_id, void *context)
{
	cma_leave(to_cma_id(cm_id), cma_group_has_context, context);
}
EXPORT_SYMBOL_NS_GPL(rdma_cm_leave_group, HAWSER_INTERNAL);

static int cma_join(struct cma_id *id, struct cma_group *group)
{
	if (!id->dev || id->pub.qp || id->pub.qp_type != IB_QPT_UD ||
	    (id->state != CMA_ADDR_BOUND && id->state != CMA_ADDR_RESOLVED))
		return -EINVAL;
	return id->transport->join ? id->transport->join(id, group) : -ENOSYS;
}

/**
 * rdma_join_multicast() - join a multicast group
 * @cm_id: a UD id that is bound to a device or has resolved an address. It must
 *	not have a QP from rdma_create_qp(); the consumer attaches its own.
 * @addr: the group
 * @join_state: a set of &enum ib_sa_mc_join_states
 * @context: becomes the private_data of the group's events
 *
 * The event is MULTICAST_JOIN or MULTICAST_ERROR.
 *
 * Context: May sleep.
 * Return: 0, or a negative errno and there will be no event.
 */
int rdma_join_multicast(struct rdma_cm_id *cm_id, struct sockaddr *addr,
			u8 join_state, void *context)
{
	struct cma_group *group = fallible_alloc(kzalloc(sizeof(*group), hawser_gfp()));
	struct cma_id *id = to_cma_id(cm_id);
	int ret;

	if (!group)
		return -ENOMEM;
	INIT_LIST_HEAD(&group->changed_item);
	group->id = id;
	group->context = context;
	group->join_state = join_state;
	cma_addr_copy(&group->addr, addr);

	cma_lock(id);
	ret = cma_call_failed(id, "join_multicast", cma_join(id, group));
	if (ret) {
		kfree(group);
	} else {
		list_add(&group->item, &id->groups);
		cma_object_add(CMA_OBJ_GROUP, 1);
	}
	cma_unlock(id);
	return ret;
}
EXPORT_SYMBOL(rdma_join_multicast);
