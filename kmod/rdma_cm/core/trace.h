/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tracepoints. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM rdma_cma

#if !defined(CMA_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CMA_TRACE_H

#include <linux/tracepoint.h>

#include "core.h"

TRACE_EVENT(cm_state,
	TP_PROTO(struct cma_id *id, enum cma_state next),
	TP_ARGS(id, next),
	TP_STRUCT__entry(__field(const void *, id)
			 __field(u8, state)
			 __field(u8, next)),
	TP_fast_assign(__entry->id = id;
		       __entry->state = id->state;
		       __entry->next = next;),
	TP_printk("id=%p %s -> %s", __entry->id, cma_state_name(__entry->state),
		  cma_state_name(__entry->next))
);

TRACE_EVENT(cm_event,
	TP_PROTO(struct cma_id *id, const struct rdma_cm_event *event),
	TP_ARGS(id, event),
	TP_STRUCT__entry(__field(const void *, id)
			 __field(int, event)
			 __field(int, status)
			 __array(u8, src, sizeof(struct sockaddr_in6))
			 __array(u8, dst, sizeof(struct sockaddr_in6))),
	TP_fast_assign(__entry->id = id;
		       __entry->event = event->event;
		       __entry->status = event->status;
		       memcpy(__entry->src, cma_src(id), sizeof(__entry->src));
		       memcpy(__entry->dst, cma_dst(id), sizeof(__entry->dst));),
	TP_printk("id=%p src=%pISpc dst=%pISpc status=%d %s", __entry->id, __entry->src,
		  __entry->dst, __entry->status, rdma_event_msg(__entry->event))
);

TRACE_EVENT(cm_id_attach,
	TP_PROTO(struct cma_id *id),
	TP_ARGS(id),
	TP_STRUCT__entry(__field(const void *, id)
			 __field(u32, port)
			 __array(char, device, IB_DEVICE_NAME_MAX)),
	TP_fast_assign(__entry->id = id;
		       __entry->port = id->pub.port_num;
		       strscpy(__entry->device, id->pub.device->name, IB_DEVICE_NAME_MAX);),
	TP_printk("id=%p device=%s port=%u", __entry->id, __entry->device, __entry->port)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
