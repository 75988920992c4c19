/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which copies of a refused REQ are dropped. */
#ifndef CM_CROSSING_H
#define CM_CROSSING_H

#include "compat/pure.h"

/* Time for a REJ to get there and for a resend to get here, through full receive queues. */
#define CM_CROSSING_MS 500

/*
 * A REQ that first arrived @request_ms ago was refused @rej_ms ago, and here
 * is a copy. Its sender has agreed to wait @interval_ms between resends. Returns
 * true if this can be an early resend that crossed the REJ, and not an agreed one.
 */
static inline bool cm_req_crossed_rej(u32 request_ms, u32 rej_ms, u32 interval_ms)
{
	return rej_ms < CM_CROSSING_MS && request_ms < interval_ms / 2;
}

#endif
