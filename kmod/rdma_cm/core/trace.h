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
			 __field_struct(struct hawser_party, party)
			 __field(u8, state)
			 __field(u8, next)),
	TP_fast_assign(__entry->id = id;
		       cma_id_party(id, &__entry->party);
		       __entry->state = id->state;
		       __entry->next = next;),
	TP_printk("id=%p %s -> %s\t%s", __entry->id, cma_state_name(__entry->state),
		  cma_state_name(__entry->next), hawser_trace_party(p, &__entry->party))
);

TRACE_EVENT(cm_event,
	TP_PROTO(struct cma_id *id, const struct rdma_cm_event *event),
	TP_ARGS(id, event),
	TP_STRUCT__entry(__field(const void *, id)
			 __field(int, event)
			 __field(int, status)
			 __field_struct(struct hawser_party, party)),
	TP_fast_assign(__entry->id = id;
		       __entry->event = event->event;
		       __entry->status = event->status;
		       cma_id_party(id, &__entry->party);),
	TP_printk("id=%p status=%d %s\t%s", __entry->id, __entry->status,
		  rdma_event_msg(__entry->event), hawser_trace_party(p, &__entry->party))
);

TRACE_EVENT(cm_id_attach,
	TP_PROTO(struct cma_id *id),
	TP_ARGS(id),
	TP_STRUCT__entry(__field(const void *, id)
			 __field(u32, port)
			 __field_struct(struct hawser_party, party)),
	TP_fast_assign(__entry->id = id;
		       __entry->port = id->pub.port_num;
		       cma_id_party(id, &__entry->party);),
	TP_printk("id=%p port=%u\t%s", __entry->id, __entry->port,
		  hawser_trace_party(p, &__entry->party))
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
