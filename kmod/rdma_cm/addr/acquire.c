// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Acquiring a device: choosing the port for an id, and attaching to it. Each way of
 * choosing is a test of one port, which runs under RCU. If it passes, it may leave a
 * reference to a GID entry in the id.
 */
#include <rdma/ib_cache.h>

#include "addr.h"

typedef bool cma_port_test(struct cma_id *id, struct cma_device *dev, u32 port);

static int cma_try_port(struct cma_id *id, struct cma_device *dev, u32 port,
			cma_port_test *test)
{
	struct rdma_dev_addr *link = cma_link(id);

	if (!rdma_dev_access_netns(dev->ib, link->net) || !cma_type_fits(id, dev) ||
	    !test(id, dev, port))
		return -ENODEV;
	if (!cma_attach(id, dev, port))
		return 0;

	if (link->sgid_attr)
		rdma_put_gid_attr(link->sgid_attr);
	link->sgid_attr = NULL;
	return -ENODEV;
}

static int cma_try_ports(struct cma_id *id, cma_port_test *test)
{
	struct cma_device *dev;
	int ret = -ENODEV;
	u32 port;

	rcu_read_lock();
	list_for_each_entry_rcu(dev, &cma_devices, item)
		rdma_for_each_port(dev->ib, port)
			if (ret)
				ret = cma_try_port(id, dev, port, test);
	rcu_read_unlock();
	return ret;
}

/* An iWARP port has one GID entry, which stands for its interface. */
static const struct ib_gid_attr *cma_iwarp_gid(struct ib_device *device, u32 port,
					       struct net_device *netdev)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(device, port, 0);
	struct net_device *own;

	if (IS_ERR(gid))
		return gid;

	/* A VLAN and the interface beneath it can be in different namespaces. */
	own = rcu_dereference(gid->ndev);
	if (own && net_eq(dev_net(own), dev_net(netdev)) &&
	    (own == netdev || own == rdma_vlan_dev_real_dev(netdev) ||
	     netdev == rdma_vlan_dev_real_dev(own)))
		return gid;
	rdma_put_gid_attr(gid);
	return ERR_PTR(-ENODEV);
}

/* Before Linux 6.6 the entry names no interface, and the GID is the MAC address. */
static bool cma_iwarp_gid_has_netdev(struct ib_device *device, u32 port)
{
	const struct ib_gid_attr *gid = rdma_get_gid_attr(device, port, 0);
	bool has;

	if (IS_ERR(gid))
		return false;
	has = rcu_access_pointer(gid->ndev);
	rdma_put_gid_attr(gid);
	return has;
}

/* rxe hands its packets to IP, and so can do without a link layer, as on TUN. */
static bool cma_can_carry_roce(struct ib_device *device, unsigned short link_type)
{
	return link_type == ARPHRD_ETHER ||
	       (link_type == ARPHRD_NONE && device->ops.driver_id == RDMA_DRIVER_RXE);
}

static const struct ib_gid_attr *cma_source_gid(struct cma_id *id,
						struct cma_device *dev, u32 port)
{
	struct rdma_dev_addr *link = cma_link(id);
	struct net_device *netdev;
	union ib_gid gid;

	if (rdma_protocol_ib(dev->ib, port) ||
	    (rdma_protocol_iwarp(dev->ib, port) && !cma_iwarp_gid_has_netdev(dev->ib, port))) {
		rdma_addr_get_sgid(link, &gid);
		return rdma_find_gid_by_port(dev->ib, &gid, IB_GID_TYPE_IB, port, NULL);
	}

	netdev = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (!netdev)
		return ERR_PTR(-ENODEV);
	if (rdma_protocol_iwarp(dev->ib, port))
		return cma_iwarp_gid(dev->ib, port, netdev);

	if (!cma_can_carry_roce(dev->ib, link->dev_type) || rdma_ip2gid(&cma_src(id)->sa, &gid))
		return ERR_PTR(-ENODEV);
	return rdma_find_gid_by_port(dev->ib, &gid,
				     READ_ONCE(cma_defaults(dev, port)->gid_type),
				     port, netdev);
}

static bool cma_has_source(struct cma_id *id, struct cma_device *dev, u32 port)
{
	struct rdma_dev_addr *link = cma_link(id);
	bool on_ib = link->dev_type == ARPHRD_INFINIBAND;
	const struct ib_gid_attr *gid;

	if (rdma_protocol_ib(dev->ib, port) != on_ib)
		return false;

	gid = cma_source_gid(id, dev, port);
	if (IS_ERR(gid))
		return false;
	link->sgid_attr = gid;
	return true;
}

static bool cma_port_space_fits(struct cma_id *id)
{
	return id->pub.ps != RDMA_PS_IPOIB || cma_link(id)->dev_type == ARPHRD_INFINIBAND;
}

/* Attach to the port that has the id's source address. */
int cma_acquire_by_src(struct cma_id *id)
{
	return cma_port_space_fits(id) ? cma_try_ports(id, cma_has_source) : -EINVAL;
}

/* The same for one given port. The caller keeps @dev from being removed. */
int cma_acquire_port_by_src(struct cma_id *id, struct cma_device *dev, u32 port)
{
	int ret;

	if (!cma_port_space_fits(id))
		return -EINVAL;

	rcu_read_lock();
	ret = cma_try_port(id, dev, port, cma_has_source);
	rcu_read_unlock();
	return ret;
}

static bool cma_port_active(struct cma_device *dev, u32 port)
{
	enum ib_port_state state;

	return !ib_get_cached_port_state(dev->ib, port, &state) &&
	       state == IB_PORT_ACTIVE;
}

static bool cma_can_loop(struct cma_id *id, struct cma_device *dev, u32 port)
{
	return cma_family(id) != AF_IB || rdma_cap_ib_cm(dev->ib, port);
}

static bool cma_can_loop_now(struct cma_id *id, struct cma_device *dev, u32 port)
{
	return cma_can_loop(id, dev, port) && cma_port_active(dev, port);
}

/* Attach to any port, for a connection to this host. */
int cma_acquire_loopback(struct cma_id *id)
{
	struct rdma_dev_addr *link = cma_link(id);
	union cma_addr src = *cma_src(id);
	struct ib_device *device;
	union ib_gid gid;
	u16 pkey;
	int ret;

	if (cma_try_ports(id, cma_can_loop_now) && cma_try_ports(id, cma_can_loop))
		return -ENODEV;

	device = id->pub.device;
	ret = rdma_query_gid(device, id->pub.port_num, 0, &gid) ?:
	      ib_get_cached_pkey(device, id->pub.port_num, 0, &pkey);
	if (ret) {
		cma_detach(id);
		return ret;
	}

	link->dev_type = rdma_protocol_ib(device, id->pub.port_num) ?
			 ARPHRD_INFINIBAND : ARPHRD_ETHER;
	rdma_addr_set_sgid(link, &gid);
	ib_addr_set_pkey(link, pkey);
	cma_addr_set_loopback(&src);
	cma_port_set_addr(id, cma_src(id), &src);
	return 0;
}

/* An AF_IB source address has the GID and the P_Key, so it needs no translation. */
void cma_link_from_ib(struct cma_id *id)
{
	struct sockaddr_ib *src = &cma_src(id)->ib;
	struct rdma_dev_addr *link = cma_link(id);

	link->dev_type = ARPHRD_INFINIBAND;
	rdma_addr_set_sgid(link, (union ib_gid *)&src->sib_addr);
	ib_addr_set_pkey(link, ntohs(src->sib_pkey));
}

/* The port's first GID that is @dst itself, or is up and in the subnet of @dst. */
static bool cma_subnet_gid(struct cma_device *dev, u32 port,
			   const struct sockaddr_ib *dst, union ib_gid *gid)
{
	int i, count = dev->ib->port_data[port].immutable.gid_tbl_len;
	bool active = cma_port_active(dev, port);

	for (i = 0; i < count; i++)
		if (!rdma_query_gid(dev->ib, port, i, gid) &&
		    gid->global.subnet_prefix == dst->sib_addr.sib_subnet_prefix &&
		    (active || gid->global.interface_id == dst->sib_addr.sib_interface_id))
			return true;
	return false;
}

static bool cma_reaches_subnet(struct cma_id *id, struct cma_device *dev, u32 port)
{
	struct sockaddr_ib *dst = &cma_dst(id)->ib;
	union ib_gid gid;
	u16 index;

	return rdma_cap_af_ib(dev->ib, port) &&
	       !ib_find_cached_pkey(dev->ib, port, ntohs(dst->sib_pkey), &index) &&
	       cma_subnet_gid(dev, port, dst, &gid);
}

/* Attach to a port in the subnet and partition of the id's AF_IB destination. */
int cma_acquire_by_subnet(struct cma_id *id)
{
	union cma_addr src = *cma_src(id);

	if (cma_try_ports(id, cma_reaches_subnet))
		return -ENODEV;
	if (!cma_subnet_gid(id->dev, id->pub.port_num, &cma_dst(id)->ib,
			    (union ib_gid *)&src.ib.sib_addr)) {
		cma_detach(id);
		return -ENODEV;
	}

	cma_port_set_addr(id, cma_src(id), &src);
	cma_link_from_ib(id);
	return 0;
}
