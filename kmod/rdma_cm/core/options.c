// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Settings on an id. */
#include "core.h"

#define CMA_RNR_TIMER_MAX 31

static void cma_set_option(struct cma_id *id, s16 *option, u8 value)
{
	cma_lock(id);
	WRITE_ONCE(*option, value);
	cma_unlock(id);
}

/**
 * rdma_set_service_type() - set the type of service for an id's traffic
 * @cm_id: the id; its route must not be resolved yet for this to matter
 * @tos: the IP type of service, or the InfiniBand QoS class
 *
 * Context: May sleep.
 */
void rdma_set_service_type(struct rdma_cm_id *cm_id, int tos)
{
	struct cma_id *id = to_cma_id(cm_id);

	cma_set_option(id, &id->options.tos, tos);
}
EXPORT_SYMBOL(rdma_set_service_type);

/**
 * rdma_set_ack_timeout() - override the ACK timeout of an id's QP
 * @cm_id: an id for RC or for an XRC initiator
 * @timeout: an exponent of 4.096 us, or 0 to wait for ever
 *
 * On RoCE, a timeout set before the route is resolved also reaches the peer.
 *
 * Context: May sleep.
 * Return: 0, or -EINVAL for another type of QP.
 */
int rdma_set_ack_timeout(struct rdma_cm_id *cm_id, u8 timeout)
{
	struct cma_id *id = to_cma_id(cm_id);

	if (cm_id->qp_type != IB_QPT_RC && cm_id->qp_type != IB_QPT_XRC_INI)
		return -EINVAL;
	cma_set_option(id, &id->options.ack_timeout, timeout);
	return 0;
}
EXPORT_SYMBOL(rdma_set_ack_timeout);

/**
 * rdma_set_min_rnr_timer() - set how long a peer backs off when we have no receive
 * @cm_id: an id for RC or for an XRC target
 * @min_rnr_timer: an &enum ib_rnr_timeout
 *
 * Context: May sleep.
 * Return: 0, or -EINVAL for another type of QP or a value out of range.
 */
int rdma_set_min_rnr_timer(struct rdma_cm_id *cm_id, u8 min_rnr_timer)
{
	struct cma_id *id = to_cma_id(cm_id);

	if (min_rnr_timer > CMA_RNR_TIMER_MAX ||
	    (cm_id->qp_type != IB_QPT_RC && cm_id->qp_type != IB_QPT_XRC_TGT))
		return -EINVAL;
	cma_set_option(id, &id->options.min_rnr_timer, min_rnr_timer);
	return 0;
}
EXPORT_SYMBOL(rdma_set_min_rnr_timer);

/**
 * rdma_set_reuseaddr() - let an id share its address with others that allow it
 * @cm_id: the id
 * @reuse: whether to
 *
 * Listening turns this off again.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for turning it on in a listener, or off once bound.
 */
int rdma_set_reuseaddr(struct rdma_cm_id *cm_id, int reuse)
{
	struct cma_id *id = to_cma_id(cm_id);
	bool allowed;

	cma_lock(id);
	allowed = reuse ? id->state != CMA_LISTEN : id->state == CMA_IDLE;
	if (allowed)
		WRITE_ONCE(id->options.reuseaddr, reuse);
	cma_unlock(id);
	return allowed ? 0 : -EINVAL;
}
EXPORT_SYMBOL(rdma_set_reuseaddr);

/**
 * rdma_set_afonly() - confine a wildcard to its own address family
 * @cm_id: an idle or bound id
 * @afonly: whether to. The default is yes for IPv4, and net.ipv6.bindv6only for IPv6.
 *
 * Context: May sleep.
 * Return: 0, or -EINVAL in any other state.
 */
int rdma_set_afonly(struct rdma_cm_id *cm_id, int afonly)
{
	struct cma_id *id = to_cma_id(cm_id);
	bool allowed;

	cma_lock(id);
	allowed = id->state == CMA_IDLE || id->state == CMA_ADDR_BOUND;
	if (allowed) {
		WRITE_ONCE(id->options.afonly, afonly);
		id->options.afonly_set = true;
	}
	cma_unlock(id);
	return allowed ? 0 : -EINVAL;
}
EXPORT_SYMBOL(rdma_set_afonly);

/**
 * rdma_restrict_node_type() - let an id use only one kind of device
 * @cm_id: an idle id
 * @node_type: RDMA_NODE_IB_CA for InfiniBand and RoCE, RDMA_NODE_RNIC for iWARP, or
 *	RDMA_NODE_UNSPECIFIED for any
 *
 * This holds for every choice of a device, and for those that a wildcard listens on.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for another type, or -EALREADY once the id is bound.
 */
int rdma_restrict_node_type(struct rdma_cm_id *cm_id, u8 node_type)
{
	struct cma_id *id = to_cma_id(cm_id);
	bool allowed;

	if (node_type != RDMA_NODE_IB_CA && node_type != RDMA_NODE_RNIC &&
	    node_type != RDMA_NODE_UNSPECIFIED)
		return -EINVAL;

	cma_lock(id);
	allowed = id->state == CMA_IDLE;
	if (allowed)
		id->options.node_type = node_type;
	cma_unlock(id);
	return allowed ? 0 : -EALREADY;
}
EXPORT_SYMBOL(rdma_restrict_node_type);

/**
 * rdma_set_timing() - override one of ib_cm's timing parameters for an id
 * @cm_id: the id. A listener passes the setting on to new requests.
 * @option: which setting
 * @value: in milliseconds, or for the window in messages; 0 to follow the parameter again
 *
 * It holds from the id's next message on. On iWARP, TCP keeps the time, and this
 * has no effect.
 *
 * Context: May sleep.
 * Return: 0, or -EINVAL for an unknown option or a value out of range.
 */
int rdma_set_timing(struct rdma_cm_id *cm_id, enum hawser_option option, u32 value)
{
	struct cma_id *id = to_cma_id(cm_id);
	int ret = ib_cm_check_timing(option, value);

	if (ret)
		return ret;

	cma_lock(id);
	WRITE_ONCE(id->options.timing[option], value);
	/* A listener's transport id is shared with others. */
	if (id->state == CMA_CONNECT && id->conn && id->transport->set_timing)
		id->transport->set_timing(id);
	cma_unlock(id);
	return 0;
}
EXPORT_SYMBOL_GPL(rdma_set_timing);
