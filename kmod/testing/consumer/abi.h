/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The interface of /dev/hawser_consumer, a remote control for the kernel APIs
 * of ib_cm and rdma_cm. A test makes calls, scripts what the handlers do, and
 * reads a log of callbacks. The module reports; the test judges.
 *
 * Module and tests are built together, so this interface is not stable.
 */
#ifndef HAWSER_CONSUMER_ABI_H
#define HAWSER_CONSUMER_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define CONSUMER_NAME_SIZE	64
#define CONSUMER_ADDR_SIZE	28
#define CONSUMER_DATA_SIZE	64
#define CONSUMER_MAX_STEPS	4

/* Each comment names the members of struct consumer_call that the call uses. */
enum consumer_op {
	/* Either layer */
	CONSUMER_DESTROY,		/* gives up one share */
	CONSUMER_QUERY,
	CONSUMER_NOTIFY,		/* IB_EVENT_COMM_EST, with interrupts off */
	CONSUMER_HOLD,			/* in a rule: sleep until released */

	/* ib_cm */
	CONSUMER_IB_CREATE,		/* device, handler, flags */
	CONSUMER_IB_INSERT_LISTEN,	/* device, handler, service_id */
	CONSUMER_IB_LISTEN,		/* service_id */
	CONSUMER_IB_REQ,		/* route, service_id, qp_num, timeouts, retries, data */
	CONSUMER_IB_REP,		/* qp_num, data */
	CONSUMER_IB_RTU,		/* data */
	CONSUMER_IB_MRA,		/* timeout, data; or else as the next */
	CONSUMER_IB_PREPARE_MRA,	/* -EOPNOTSUPP if the module lacks the call */
	CONSUMER_IB_REJ,		/* data */
	CONSUMER_IB_DREQ,		/* data */
	CONSUMER_IB_DREP,		/* data */
	CONSUMER_IB_SIDR_REQ,		/* route, service_id, timeout, retries, data */
	CONSUMER_IB_SIDR_REP,		/* value (status), qp_num, qkey, data */

	/* Hawser's additions to ib_cm; -EOPNOTSUPP on the stock module */
	CONSUMER_IB_CREATE_AND_LISTEN,	/* device, handler, service_id, service_mask */
	CONSUMER_IB_LISTEN_MATCH,	/* service_id, service_mask, flags, data, mask */
	CONSUMER_IB_GET,
	CONSUMER_IB_PUT,

	/* rdma_cm */
	CONSUMER_RDMA_CREATE,		/* handler, flags; in the caller's namespace */
	CONSUMER_RDMA_BIND,		/* addr */
	CONSUMER_RDMA_LISTEN,		/* value (backlog) */
	CONSUMER_RDMA_RESOLVE_ADDR,	/* addr */
	CONSUMER_RDMA_RESOLVE_ROUTE,
	CONSUMER_RDMA_CONNECT,		/* qp_num, data */
	CONSUMER_RDMA_ACCEPT,		/* qp_num, data */
	CONSUMER_RDMA_ESTABLISH,	/* the answer to CONNECT_RESPONSE */
	CONSUMER_RDMA_REJECT,		/* data */
	CONSUMER_RDMA_DISCONNECT,
	CONSUMER_RDMA_JOIN,		/* addr */
	CONSUMER_RDMA_LEAVE,		/* addr */
	CONSUMER_RDMA_SET_AFONLY,	/* value */
	CONSUMER_RDMA_SET_TOS,		/* value */
	CONSUMER_RDMA_SET_ACK_TIMEOUT,	/* value */
	CONSUMER_RDMA_SET_RNR_TIMER,	/* value */
	CONSUMER_RDMA_RESTRICT,		/* value (node type); -EOPNOTSUPP as above */
	CONSUMER_RDMA_QP_ATTR,		/* value (QP state) */
	CONSUMER_RDMA_CREATE_QP,
	CONSUMER_RDMA_POST_RECV,

	CONSUMER_OP_COUNT
};

enum consumer_flags {
	CONSUMER_NO_CONTEXT	= 1 << 0,	/* the id's context is NULL */
	CONSUMER_COMPARE	= 1 << 1,	/* data and mask are compare data */
	CONSUMER_DATAGRAM	= 1 << 2,	/* RDMA_PS_UDP and IB_QPT_UD */
};

/* What a call reports. Members that it has nothing to say about are 0. */
struct consumer_reply {
	__u64 service_id;
	__u32 tick;		/* when the call returned, on the log's clock */
	__s32 result;		/* what the CM's function returned */
	__s32 id;		/* of a created id; each share of a listener has the same */
	__u32 state;		/* enum ib_cm_state, or the QP's enum ib_qp_state */
	__u32 qp_num;
	__u32 traffic_class;
	__u32 ack_timeout;
	__u32 rnr_timer;
	__u8 addr[CONSUMER_ADDR_SIZE];
	char device[CONSUMER_NAME_SIZE];
	__u32 reserved;
};

/* Numbers are in host order, and addresses are a struct sockaddr. */
struct consumer_call {
	__u64 service_id;
	__u64 service_mask;
	__u32 op;
	__s32 id;		/* in a rule, 0 is the id that has the event */
	__s32 route;		/* an rdma_cm id whose route is resolved */
	__u32 flags;
	__u32 value;
	__u32 qp_num;		/* 0 picks an unused one; no QP need exist */
	__u32 qkey;
	__u8 handler;		/* which of two handler functions: 0 or 1 */
	__u8 timeout;		/* 4.096 us * 2^timeout */
	__u8 peer_timeout;	/* the same, for the passive side's messages */
	__u8 retries;
	__u8 data_len;
	__u8 data[CONSUMER_DATA_SIZE];
	__u8 mask[CONSUMER_DATA_SIZE];
	__u8 addr[CONSUMER_ADDR_SIZE];
	char device[CONSUMER_NAME_SIZE];
	__u8 reserved[3];
};

struct consumer_exchange {
	struct consumer_call call;
	struct consumer_reply reply;
};

/*
 * What the handler does about one type of event, on an id and on the ids that
 * its requests create. The oldest rule that fits applies; with none, the
 * handler returns 0.
 */
struct consumer_rule {
	__s32 id;
	__u32 type;		/* enum ib_cm_event_type or enum rdma_cm_event_type */
	__u32 times;		/* how often it applies; 0 is always */
	__s32 result;		/* to return after the steps */
	__u32 step_count;
	__u32 reserved;
	struct consumer_call steps[CONSUMER_MAX_STEPS];
};

enum consumer_event_flags {
	CONSUMER_EVENT_HELD	= 1 << 0,	/* has reached a CONSUMER_HOLD */
	CONSUMER_EVENT_OVERLAP	= 1 << 1,	/* began during another callback of its id */
	CONSUMER_EVENT_LATE	= 1 << 2,	/* ran after its id or listener was gone */
	CONSUMER_EVENT_ATOMIC	= 1 << 3,	/* could not have slept */
};

/* One callback. It is logged on entry, and complete once left is set. */
struct consumer_event {
	__u64 service_id;
	__u32 index;		/* set by the reader; the first is 0 */
	__s32 id;
	__s32 listener;		/* for a request: who was listening */
	__s32 context;		/* the id that the context pointer belonged to */
	__u32 handler;
	__u32 type;
	__s32 status;		/* or the REJ reason, SIDR status or send status */
	__u32 qp_num;
	__u32 qkey;
	__u32 flags;
	__u32 entered;		/* ticks; the clock only orders things */
	__u32 left;
	__u32 state;		/* enum ib_cm_state after the steps */
	__s32 returned;		/* 0, whatever the rule, if a destroy had begun */
	__s32 results[CONSUMER_MAX_STEPS];
	__u8 data[CONSUMER_DATA_SIZE];
	char device[CONSUMER_NAME_SIZE];
};

#define CONSUMER_IOC_MAGIC	0xb7
#define CONSUMER_IOC_CALL	_IOWR(CONSUMER_IOC_MAGIC, 0, struct consumer_exchange)
#define CONSUMER_IOC_RULE	_IOW(CONSUMER_IOC_MAGIC, 1, struct consumer_rule)
/* ENOENT past the log's end; EOVERFLOW once a callback could not be logged. */
#define CONSUMER_IOC_EVENT	_IOWR(CONSUMER_IOC_MAGIC, 2, struct consumer_event)
/* Ends the hold of the event whose index is the argument. */
#define CONSUMER_IOC_RELEASE	_IO(CONSUMER_IOC_MAGIC, 3)
/* Ends every hold and every id for good, as closing does, but keeps the log. */
#define CONSUMER_IOC_FINISH	_IO(CONSUMER_IOC_MAGIC, 4)

#endif
