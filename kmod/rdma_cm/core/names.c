// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* States and events in words. */
#include "core.h"

const char *cma_state_name(enum cma_state state)
{
	static const char * const names[] = {
		[CMA_IDLE]		= "IDLE",
		[CMA_ADDR_QUERY]	= "ADDR_QUERY",
		[CMA_ADDR_RESOLVED]	= "ADDR_RESOLVED",
		[CMA_ROUTE_QUERY]	= "ROUTE_QUERY",
		[CMA_ROUTE_RESOLVED]	= "ROUTE_RESOLVED",
		[CMA_CONNECT]		= "CONNECT",
		[CMA_DISCONNECT]	= "DISCONNECT",
		[CMA_ADDR_BOUND]	= "ADDR_BOUND",
		[CMA_LISTEN]		= "LISTEN",
		[CMA_DEVICE_REMOVAL]	= "DEVICE_REMOVAL",
		[CMA_DESTROYING]	= "DESTROYING",
		[CMA_ADDRINFO_QUERY]	= "ADDRINFO_QUERY",
		[CMA_ADDRINFO_RESOLVED]	= "ADDRINFO_RESOLVED",
	};

	return names[state];
}

#define EVENT(name, text) \
	[RDMA_CM_EVENT_##name] = text

/* Consumers log these, so they read as Linux's do, to the trailing space. */
static const char * const cma_event_texts[] = {
	EVENT(ADDR_RESOLVED, "address resolved"),
	EVENT(ADDR_ERROR, "address error"),
	EVENT(ROUTE_RESOLVED, "route resolved "),
	EVENT(ROUTE_ERROR, "route error"),
	EVENT(CONNECT_REQUEST, "connect request"),
	EVENT(CONNECT_RESPONSE, "connect response"),
	EVENT(CONNECT_ERROR, "connect error"),
	EVENT(UNREACHABLE, "unreachable"),
	EVENT(REJECTED, "rejected"),
	EVENT(ESTABLISHED, "established"),
	EVENT(DISCONNECTED, "disconnected"),
	EVENT(DEVICE_REMOVAL, "device removal"),
	EVENT(MULTICAST_JOIN, "multicast join"),
	EVENT(MULTICAST_ERROR, "multicast error"),
	EVENT(ADDR_CHANGE, "address change"),
	EVENT(TIMEWAIT_EXIT, "timewait exit"),
#ifdef HAVE_SERVICE_RECORDS
	EVENT(ADDRINFO_RESOLVED, "service resolved"),
	EVENT(ADDRINFO_ERROR, "service error"),
#endif
};

/**
 * rdma_event_msg() - put an event's type in words
 * @event: any number
 *
 * Context: Any.
 * Return: a constant string.
 */
const char *rdma_event_msg(enum rdma_cm_event_type event)
{
	if ((unsigned int)event >= ARRAY_SIZE(cma_event_texts))
		return "unrecognized event";
	return cma_event_texts[event];
}
EXPORT_SYMBOL(rdma_event_msg);
