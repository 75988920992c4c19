/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Tracepoints. The states, inputs and kinds are those of fsm.h and wire.h. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ib_cma

#if !defined(CM_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define CM_TRACE_H

#include <linux/tracepoint.h>

#include "core.h"

TRACE_EVENT(icm_transition,
	TP_PROTO(const struct cm_id *id, enum cm_input input, enum cm_state next),
	TP_ARGS(id, input, next),
	TP_STRUCT__entry(__field(u32, local_id)
			 __field(u32, remote_id)
			 __field(u64, service_id)
			 __field_struct(struct hawser_party, party)
			 __field(u8, state)
			 __field(u8, input)
			 __field(u8, next)),
	TP_fast_assign(__entry->local_id = be32_to_cpu(id->pub.local_id);
		       __entry->remote_id = be32_to_cpu(id->pub.remote_id);
		       __entry->service_id = be64_to_cpu(id->pub.service_id);
		       cm_id_party(id, &__entry->party);
		       __entry->state = id->state;
		       __entry->input = input;
		       __entry->next = next;),
	TP_printk("local_id=%08x remote_id=%08x input=%u %s -> %s\tservice=%016llx\t%s",
		  __entry->local_id, __entry->remote_id, __entry->input,
		  cm_state_name(__entry->state), cm_state_name(__entry->next),
		  __entry->service_id, hawser_trace_party(p, &__entry->party))
);

TRACE_EVENT(icm_send,
	TP_PROTO(const struct cm_port *port, enum cm_kind kind, bool again),
	TP_ARGS(port, kind, again),
	TP_STRUCT__entry(__field(u32, device)
			 __field(u32, port)
			 __field(u8, kind)
			 __field(bool, again)),
	TP_fast_assign(__entry->device = port->dev->ib->index;
		       __entry->port = port->num;
		       __entry->kind = kind;
		       __entry->again = again;),
	TP_printk("device=%u port=%u %s again=%d", __entry->device, __entry->port,
		  cm_kind_name(__entry->kind), __entry->again)
);

TRACE_EVENT(icm_receive,
	TP_PROTO(const struct cm_port *port, const struct cm_msg *msg),
	TP_ARGS(port, msg),
	TP_STRUCT__entry(__field(u32, device)
			 __field(u32, port)
			 __field(u32, local_id)
			 __field(u32, remote_id)
			 __field(u16, status)
			 __field(u8, kind)),
	TP_fast_assign(__entry->device = port->dev->ib->index;
		       __entry->port = port->num;
		       __entry->local_id = msg->remote_id;
		       __entry->remote_id = msg->local_id;
		       __entry->status = msg->status;
		       __entry->kind = msg->kind;),
	TP_printk("device=%u port=%u %s local_id=%08x remote_id=%08x status=%u",
		  __entry->device, __entry->port, cm_kind_name(__entry->kind),
		  __entry->local_id, __entry->remote_id, __entry->status)
);

TRACE_EVENT(icm_drop,
	TP_PROTO(const char *why),
	TP_ARGS(why),
	TP_STRUCT__entry(__array(char, why, 16)),
	TP_fast_assign(strscpy(__entry->why, why, sizeof(__entry->why));),
	TP_printk("%s", __entry->why)
);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
