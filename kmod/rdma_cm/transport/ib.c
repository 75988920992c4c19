// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* InfiniBand and RoCE: connections and UD lookups (SIDR) through ib_cm. */
#include <rdma/ib_cache.h>

#include "transport.h"
#include "ib_cm/proto/timing.h"

/* Linux's values, which peers have come to expect: 4 s a try. */
#define CMA_RESPONSE_TIME 20
#define CMA_CM_RETRIES 15
#define CMA_QP_RETRIES_MAX 7

static int cma_ib_listen(struct cma_id *id)
{
	struct ib_cm_id *conn;

	conn = ib_cm_insert_listen(id->pub.device, cma_ib_request,
				   rdma_get_service_id(&id->pub, &cma_src(id)->sa));
	if (IS_ERR(conn))
		return PTR_ERR(conn);
	cma_set_ib_conn(id, conn);
	return 0;
}

/* Drawn at its first use, since many ids only bind or listen. */
static u32 cma_ib_psn(struct cma_id *id)
{
	lockdep_assert_held(&id->lock);

	while (!id->psn)
		id->psn = get_random_u32() & GENMASK(23, 0);
	return id->psn;
}

/* Put our header before the consumer's data. Returns the length, or -EINVAL. */
static int cma_ib_request_data(struct cma_id *id, const struct rdma_conn_param *param,
			       u8 data[IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE])
{
	struct cma_ip_header header = { .src_port = cma_addr_port(cma_src(id)) };
	union cma_addr *src = cma_src(id), *dst = cma_dst(id);
	unsigned int start = cma_ib_header_size(id);

	if (start + param->private_data_len > IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE)
		return -EINVAL;

	if (cma_family(id) == AF_INET) {
		header.ip_version = 4;
		memcpy(header.src, &src->in.sin_addr, sizeof(src->in.sin_addr));
		memcpy(header.dst, &dst->in.sin_addr, sizeof(dst->in.sin_addr));
	} else if (cma_family(id) == AF_INET6) {
		header.ip_version = 6;
		memcpy(header.src, &src->in6.sin6_addr, sizeof(header.src));
		memcpy(header.dst, &dst->in6.sin6_addr, sizeof(header.dst));
	}
	if (start)
		cma_ip_header_encode(&header, data);
	if (param->private_data)
		memcpy(data + start, param->private_data, param->private_data_len);
	return start + param->private_data_len;
}

static int cma_ib_send_sidr_req(struct cma_id *id, struct ib_cm_id *conn,
				const u8 *data, u8 len)
{
	struct ib_cm_sidr_req_param req = {
		.service_id = rdma_get_service_id(&id->pub, &cma_dst(id)->sa),
		.path = id->pub.route.path_rec,
		.sgid_attr = cma_link(id)->sgid_attr,
		.private_data = data,
		.private_data_len = len,
		.timeout_ms = cm_time_to_ms(CMA_RESPONSE_TIME),
		.max_cm_retries = CMA_CM_RETRIES,
	};

	return ib_send_cm_sidr_req(conn, &req);
}

static int cma_ib_send_req(struct cma_id *id, struct ib_cm_id *conn,
			   const struct rdma_conn_param *param,
			   const struct rdma_ucm_ece *ece, const u8 *data, u8 len)
{
	struct rdma_route *route = &id->pub.route;
	struct ib_cm_req_param req = {
		.service_id = rdma_get_service_id(&id->pub, &cma_dst(id)->sa),
		.primary_path = route->path_rec,
		.primary_path_inbound = route->path_rec_inbound,
		.primary_path_outbound = route->path_rec_outbound,
		.alternate_path = route->num_pri_alt_paths > 1 ? route->path_rec + 1 : NULL,
		.ppath_sgid_attr = cma_link(id)->sgid_attr,
		.private_data = data,
		.private_data_len = len,
		.qp_type = id->pub.qp_type,
		.qp_num = id->qp_num,
		.srq = !!id->srq,
		.starting_psn = cma_ib_psn(id),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control,
		.retry_count = min_t(u8, param->retry_count, CMA_QP_RETRIES_MAX),
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, CMA_QP_RETRIES_MAX),
		.local_cm_response_timeout = CMA_RESPONSE_TIME,
		.remote_cm_response_timeout = CMA_RESPONSE_TIME,
		.max_cm_retries = CMA_CM_RETRIES,
		.ece = *ece,
	};

	return ib_send_cm_req(conn, &req);
}

static int cma_ib_connect(struct cma_id *id, const struct rdma_conn_param *param,
			  const struct rdma_ucm_ece *ece)
{
	u8 data[IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE] = {};
	int len = cma_ib_request_data(id, param, data);
	struct ib_cm_id *conn;
	int ret;

	if (len < 0)
		return len;

	conn = ib_create_cm_id(id->pub.device, cma_ib_event, id);
	if (IS_ERR(conn))
		return PTR_ERR(conn);

	cma_ib_configure(id, conn);
	if (id->pub.qp_type == IB_QPT_UD)
		ret = cma_ib_send_sidr_req(id, conn, data, len);
	else
		ret = cma_ib_send_req(id, conn, param, ece, data, len);

	/* With nothing sent, there is no callback for the destroy to wait for. */
	if (ret)
		ib_destroy_cm_id(conn);
	else
		cma_set_ib_conn(id, conn);
	return ret;
}

static int cma_ib_accept_datagram(struct cma_id *id, const struct rdma_conn_param *param,
				  const struct rdma_ucm_ece *ece)
{
	struct ib_cm_sidr_rep_param rep = {
		.status = IB_SIDR_SUCCESS,
		.qp_num = id->qp_num,
		.private_data = param ? param->private_data : NULL,
		.private_data_len = param ? param->private_data_len : 0,
		.ece = *ece,
	};
	int ret;

	ret = param && param->qkey ? cma_qkey_agree(id, param->qkey) : cma_qkey_default(id);
	rep.qkey = id->qkey;
	return ret ?: ib_send_cm_sidr_rep(id->conn, &rep);
}

static int cma_ib_accept(struct cma_id *id, const struct rdma_conn_param *param,
			 const struct rdma_ucm_ece *ece)
{
	struct ib_cm_rep_param rep;

	if (id->pub.qp_type == IB_QPT_UD)
		return cma_ib_accept_datagram(id, param, ece);
	if (!param)
		return cma_ib_send_rtu(id);

	rep = (struct ib_cm_rep_param) {
		.private_data = param->private_data,
		.private_data_len = param->private_data_len,
		.qp_num = id->qp_num,
		.srq = !!id->srq,
		.starting_psn = cma_ib_psn(id),
		.responder_resources = param->responder_resources,
		.initiator_depth = param->initiator_depth,
		.flow_control = param->flow_control,
		.rnr_retry_count = min_t(u8, param->rnr_retry_count, CMA_QP_RETRIES_MAX),
		.ece = *ece,
	};
	return cma_qp_connect(id, param) ?: ib_send_cm_rep(id->conn, &rep);
}

/* Before there is a peer, all that a QP can have is its port and partition. */
static int cma_ib_unconnected_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	struct ib_device *device = id->pub.device;
	u32 port = id->pub.port_num;
	u16 pkey = rdma_cap_eth_ah(device, port) ? IB_DEFAULT_PKEY_FULL :
						   ib_addr_get_pkey(cma_link(id));
	int ret = ib_find_cached_pkey(device, port, pkey, &attr->pkey_index);

	attr->port_num = port;
	*mask = IB_QP_STATE | IB_QP_PORT | IB_QP_PKEY_INDEX;
	if (id->pub.qp_type == IB_QPT_UD) {
		ret = ret ?: cma_qkey_default(id);
		attr->qkey = id->qkey;
		*mask |= IB_QP_QKEY;
	} else {
		attr->qp_access_flags = 0;
		*mask |= IB_QP_ACCESS_FLAGS;
	}
	return ret;
}

static int cma_ib_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask)
{
	int ret;

	if (id->conn && id->pub.qp_type != IB_QPT_UD)
		ret = ib_cm_init_qp_attr(id->conn, attr, mask);
	else
		ret = cma_ib_unconnected_attr(id, attr, mask);

	/* The passive side needs this before ib_cm learns it from the REP. */
	if (attr->qp_state == IB_QPS_RTR)
		attr->rq_psn = cma_ib_psn(id);
	return ret;
}

static int cma_ib_reject(struct cma_id *id, const void *data, u8 len, u8 reason)
{
	struct ib_cm_sidr_rep_param refusal = {
		.status = IB_SIDR_REJECT,
		.private_data = data,
		.private_data_len = len,
	};

	if (id->pub.qp_type == IB_QPT_UD)
		return ib_send_cm_sidr_rep(id->conn, &refusal);
	return ib_send_cm_rej(id->conn, reason, NULL, 0, data, len);
}

static int cma_ib_disconnect(struct cma_id *id)
{
	int ret;

	/* The event that this causes waits for the lock, so @conn stays. */
	cma_lock(id);
	ret = cma_qp_fail(id);
	/* At most one of these applies, and it is no error if neither does. */
	if (!ret && id->conn && ib_send_cm_dreq(id->conn, NULL, 0))
		ib_send_cm_drep(id->conn, NULL, 0);
	cma_unlock(id);
	return ret;
}

static int cma_ib_notify(struct cma_id *id, enum ib_event_type event)
{
	return ib_cm_notify(id->conn, event);
}

static void cma_ib_release(struct cma_id *id)
{
	ib_destroy_cm_id(id->conn);
}

#define CMA_IB_CM_OPERATIONS						\
	.listen = cma_ib_listen,					\
	.connect = cma_ib_connect,					\
	.accept = cma_ib_accept,					\
	.qp_attr = cma_ib_qp_attr,					\
	.set_timing = cma_ib_set_timing,				\
	.reject = cma_ib_reject,					\
	.disconnect = cma_ib_disconnect,				\
	.notify = cma_ib_notify,					\
	.release = cma_ib_release,					\
	.reject_msg = ibcm_reject_msg,					\
	.consumer_reject = IB_CM_REJ_CONSUMER_DEFINED,			\
	.max_accept_data = IB_CM_REP_PRIVATE_DATA_SIZE,			\
	.max_datagram_accept_data = IB_CM_SIDR_REP_PRIVATE_DATA_SIZE

const struct cma_transport cma_transport_ib = {
	CMA_IB_CM_OPERATIONS,
	.resolve_route = cma_route_by_sa,
	.join = cma_join_by_sa,
};

const struct cma_transport cma_transport_roce = {
	CMA_IB_CM_OPERATIONS,
	.resolve_route = cma_route_by_netdev,
	.join = cma_join_by_netdev,
};
