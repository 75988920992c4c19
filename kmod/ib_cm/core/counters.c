// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counts that debugfs shows. */
#include "core.h"
#include "trace.h"

struct hawser_stat cm_objects[CM_OBJECTS + 1] = {
	[CM_OBJ_PORT]		= { "port" },
	[CM_OBJ_ID]		= { "id" },
	[CM_OBJ_LISTENER]	= { "listener" },
	[CM_OBJ_EVENT]		= { "event" },
	[CM_OBJ_SEND]		= { "send" },
	[CM_OBJ_LINGERING]	= { "lingering" },
};

struct hawser_stat cm_drops[CM_DROPS + 1] = {
	[CM_DROP_MALFORMED]	= { "rx_malformed" },
	[CM_DROP_UNEXPECTED]	= { "rx_unexpected" },
	[CM_DROP_NO_RESOURCES]	= { "rx_no_resources" },
	[CM_DROP_NO_ROUTE]	= { "rx_no_route" },
	[CM_DROP_BACKLOG]	= { "rx_backlog_full" },
	[CM_DROP_TX_FAILED]	= { "tx_failed" },
	[CM_DROP_PENDING]	= { "rx_pending_full" },
	[CM_DROP_EVICTED]	= { "rx_ousted" },
	[CM_DROP_TIMEWAIT]	= { "timewait_full" },
	[CM_DROP_CLOSING]	= { "closing_full" },
	[CM_DROP_TX_FULL]	= { "tx_full" },
	[CM_DROP_IMPAIRED]	= { "impaired" },
};

DEFINE_PER_CPU(long [CM_STATES], cm_ids_in_state);

void cm_dropped(enum cm_drop why)
{
	trace_icm_drop(cm_drops[why].name);
	atomic_long_inc(&cm_drops[why].value);
}
