// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests from ib_cm. All rdma_cm listeners with one device and service id share an
 * ib_cm listener, so this finds the one that a request is for. The IP header gives the
 * address, and the interface that has that address gives the namespace.
 */
#include <net/ip6_route.h>
#include <net/ip_fib.h>
#include <rdma/ib_cache.h>

#include "transport.h"

/**
 * struct cma_ib_incoming - a request, on the stack of ib_cm's callback
 * @req: what selects its listener
 * @conn: ib_cm's new id
 * @paths: for a REQ, the primary path and the alternate or NULL
 * @sgid: on RoCE, the GID entry that it was sent to
 * @pkey: its partition
 */
struct cma_ib_incoming {
	struct cma_request req;
	struct ib_cm_id *conn;
	struct sa_path_rec *paths[2];
	const struct ib_gid_attr *sgid;
	u16 pkey;
};

static void cma_addr_from_header(union cma_addr *addr, u8 ip_version, const u8 *ip,
				 u16 port)
{
	if (ip_version == 4) {
		addr->in.sin_family = AF_INET;
		memcpy(&addr->in.sin_addr, ip, sizeof(addr->in.sin_addr));
	} else {
		addr->in6.sin6_family = AF_INET6;
		memcpy(&addr->in6.sin6_addr, ip, sizeof(addr->in6.sin6_addr));
	}
	cma_addr_set_port(addr, port);
}

static bool cma_routed_v4(const struct cma_request *req)
{
	struct flowi4 back = {
		.flowi4_oif = req->netdev->ifindex,
		.saddr = req->local.in.sin_addr.s_addr,
		.daddr = req->remote.in.sin_addr.s_addr,
	};
	struct fib_result route;

	if (cma_addr_is_any(&req->local) || cma_addr_is_any(&req->remote) ||
	    ipv4_is_lbcast(back.saddr) || ipv4_is_lbcast(back.daddr) ||
	    ipv4_is_multicast(back.saddr))
		return false;

	return !fib_lookup(dev_net(req->netdev), &back, &route, 0) &&
	       FIB_RES_DEV(route) == req->netdev;
}

static bool cma_routed_v6(const struct cma_request *req)
{
	struct rt6_info *route;
	bool routed;

	if (!ipv6_mod_enabled())
		return false;

	route = rt6_lookup(dev_net(req->netdev), &req->remote.in6.sin6_addr,
			   &req->local.in6.sin6_addr, req->netdev->ifindex, NULL,
			   cma_addr_is_link_local(&req->remote) ? RT6_LOOKUP_F_IFACE : 0);
	if (!route)
		return false;
	routed = route->rt6i_idev && route->rt6i_idev->dev == req->netdev;
	ip6_rt_put(route);
	return routed;
}

/* The addresses can be forged, so check that a reply would leave where this came in. */
static bool cma_reverse_path_ok(const struct cma_request *req)
{
	bool plausible;

	/* An interface is brought down, and RCU waited for, before it changes namespace. */
	rcu_read_lock();
	plausible = (READ_ONCE(req->netdev->flags) & IFF_UP) &&
		    (req->local.sa.sa_family == AF_INET ? cma_routed_v4(req) :
							  cma_routed_v6(req));
	rcu_read_unlock();
	return plausible;
}

static struct net_device *cma_request_netdev(const struct cma_ib_incoming *in)
{
	const struct cma_request *req = &in->req;
	struct net_device *netdev;

	/* On InfiniBand, IPoIB knows which of its interfaces has the address. */
	if (!rdma_protocol_roce(req->device, req->port))
		return ib_get_net_dev_by_params(req->device, req->port, in->pkey,
						in->paths[0] ? &in->paths[0]->sgid : NULL,
						&req->local.sa);

	rcu_read_lock();
	netdev = rdma_read_gid_attr_ndev_rcu(in->sgid);
	if (IS_ERR(netdev))
		netdev = NULL;
	dev_hold(netdev);
	rcu_read_unlock();
	return netdev;
}

/* Fill in the addresses and the interface, if the request has an IP header. */
static int cma_request_addresses(struct cma_ib_incoming *in, const u8 *data)
{
	struct cma_request *req = &in->req;
	struct cma_ip_header header;

	if (!cma_ip_header_decode(data, &header))
		return -EINVAL;
	if (header.ip_version != 4 && header.ip_version != 6)
		return 0;

	cma_addr_from_header(&req->local, header.ip_version, header.dst,
			     be64_to_cpu(req->service_id));
	cma_addr_from_header(&req->remote, header.ip_version, header.src, header.src_port);
	req->netdev = cma_request_netdev(in);
	if (!req->netdev)
		return -ENODEV;
	return cma_reverse_path_ok(req) ? 0 : -EHOSTUNREACH;
}

/* A SIDR_REQ has no path, so all that is known is the listener's own address. */
static void cma_fill_ib_addresses(struct cma_id *id, struct cma_id *listener,
				  const struct sa_path_rec *path)
{
	struct sockaddr_ib *src = &cma_src(id)->ib, *dst = &cma_dst(id)->ib;

	dst->sib_family = AF_IB;
	if (!path) {
		*src = cma_src(listener)->ib;
		return;
	}

	dst->sib_pkey = path->pkey;
	dst->sib_flowinfo = path->flow_label;
	*src = *dst;
	src->sib_sid = path->service_id;
	src->sib_sid_mask = cpu_to_be64(U64_MAX);
	memcpy(&src->sib_addr, &path->sgid, sizeof(path->sgid));
	memcpy(&dst->sib_addr, &path->dgid, sizeof(path->dgid));
}

static int cma_fill_paths(struct cma_id *id, struct sa_path_rec *paths[2])
{
	struct rdma_route *route = &id->pub.route;
	int i, count = paths[1] ? 2 : 1;

	route->path_rec = fallible_alloc(kcalloc(count, sizeof(*route->path_rec), hawser_gfp()));
	if (!route->path_rec)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		route->path_rec[i] = *paths[i];
	route->num_pri_alt_paths = count;
	rdma_addr_set_dgid(cma_link(id), &paths[0]->dgid);
	return 0;
}

static int cma_ib_fill(struct cma_id *id, struct cma_id *listener, void *arg)
{
	struct cma_ib_incoming *in = arg;
	struct mem_cgroup *outer;
	int ret;

	if (cma_family(listener) == AF_IB) {
		cma_fill_ib_addresses(id, listener, in->paths[0]);
	} else {
		*cma_src(id) = in->req.local;
		*cma_dst(id) = in->req.remote;
	}

	if (in->req.netdev)
		rdma_copy_src_l2_addr(cma_link(id), in->req.netdev);
	else
		cma_link_from_ib(id);

	outer = set_active_memcg(id->memcg);
	ret = ib_cm_id_charge(in->conn);
	if (!ret && in->paths[0])
		ret = cma_fill_paths(id, in->paths);
	set_active_memcg(outer);

	ret = ret ?: cma_acquire_port_by_src(id, listener->dev, in->req.port);
	if (ret)
		return ret;

	cma_ib_configure(id, in->conn);
	in->conn->cm_handler = cma_ib_event;
	in->conn->context = id;
	cma_set_ib_conn(id, in->conn);
	return 0;
}

static enum ib_qp_type cma_read_req(const struct ib_cm_event *ev, struct cma_ib_incoming *in,
				    struct rdma_cm_event *event)
{
	const struct ib_cm_req_event_param *req = &ev->param.req_rcvd;

	in->req.port = req->port;
	in->paths[0] = req->primary_path;
	in->paths[1] = req->alternate_path;
	in->sgid = req->ppath_sgid_attr;
	in->pkey = be16_to_cpu(req->primary_path->pkey);

	event->ece = req->ece;
	event->param.conn = (struct rdma_conn_param) {
		.private_data_len = IB_CM_REQ_PRIVATE_DATA_SIZE,
		.qp_num = req->remote_qpn,
		.srq = req->srq,
		.responder_resources = req->responder_resources,
		.initiator_depth = req->initiator_depth,
		.flow_control = req->flow_control,
		.retry_count = req->retry_count,
		.rnr_retry_count = req->rnr_retry_count,
	};
	return req->qp_type;
}

static enum ib_qp_type cma_read_sidr_req(const struct ib_cm_event *ev,
					 struct cma_ib_incoming *in,
					 struct rdma_cm_event *event)
{
	const struct ib_cm_sidr_req_event_param *req = &ev->param.sidr_req_rcvd;

	in->req.port = req->port;
	in->sgid = req->sgid_attr;
	in->pkey = req->pkey;
	event->param.ud.private_data_len = IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE;
	return IB_QPT_UD;
}

/* Both kinds of event parameters start with the private data and its length. */
static_assert(offsetof(struct rdma_conn_param, private_data_len) ==
	      offsetof(struct rdma_ud_param, private_data_len));

/*
 * The request is being rejected, and no consumer has seen it. @ret tells how far it got,
 * and @listener is the one that it was for, or NULL.
 */
static noinline_for_stack void cma_ib_request_failed(struct cma_ib_incoming *in,
						     struct cma_id *listener, int ret)
{
	struct hawser_why why = HAWSER_WHY(NO_LISTENER, "local_stack");
	struct hawser_party other;
	bool known = listener;

	if (listener)
		cma_id_party(listener, &other);
	else if (!ret)
		known = cma_port_other_listener(&in->req, &other);

	if (ret && ret != -ECONNABORTED)
		why = HAWSER_WHY(BAD_ADDRESS, "local_stack");
	else if (listener)
		why.detail = ret ? "closed" : "qp_type";
	cma_request_failed(&in->req, why, known ? &other : NULL);
	ib_cm_set_explained(in->conn);
}

/* The handler of all our ib_cm listeners. Any error but -ENOMEM rejects the peer. */
int cma_ib_request(struct ib_cm_id *conn, const struct ib_cm_event *ev)
{
	struct cma_ib_incoming in = {
		.req = { .device = conn->device, .service_id = conn->service_id },
		.conn = conn,
	};
	struct rdma_cm_event event = {};
	struct cma_id *listener = NULL;
	enum ib_qp_type qp_type;
	int ret;

	qp_type = ev->event == IB_CM_REQ_RECEIVED ? cma_read_req(ev, &in, &event) :
						    cma_read_sidr_req(ev, &in, &event);
	ret = cma_request_addresses(&in, ev->private_data);
	if (!ret)
		listener = cma_port_find_listener(&in.req);

	/* A listener with no type of QP takes any. */
	if (!listener || qp_type != (listener->pub.qp_type ?: qp_type)) {
		cma_ib_request_failed(&in, listener, ret);
		ret = -EINVAL;
	} else {
		event.param.conn.private_data = ev->private_data + cma_ib_header_size(listener);
		event.param.conn.private_data_len -= cma_ib_header_size(listener);
		ret = cma_deliver_request(listener, qp_type, cma_ib_fill, &in, &event);
		if (ret && ret != -ENOMEM && conn->cm_handler == cma_ib_request)
			cma_ib_request_failed(&in, listener, ret);
	}

	if (!ret && qp_type != IB_QPT_UD)
		cma_ib_prepare_mra(conn);
	if (listener)
		cma_id_put(listener);
	dev_put(in.req.netdev);
	return ret;
}
