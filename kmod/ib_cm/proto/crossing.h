/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Telling whether a copy of a rejected REQ was sent before the REJ arrived. */
#ifndef CM_CROSSING_H
#define CM_CROSSING_H

#include "compat/pure.h"

/* Time for a REJ to get there and for a resend to get here, through full receive queues. */
#define CM_CROSSING_MS 500

/*
 * A copy has arrived of a REQ that first came @request_ms ago, and was rejected
 * @rej_ms ago. Its sender has agreed to wait @interval_ms between resends. Returns
 * true if the copy can be an early resend that crossed the REJ on the wire, and
 * cannot be an agreed resend.
 */
static inline bool cm_req_crossed_rej(u32 request_ms, u32 rej_ms, u32 interval_ms)
{
	return rej_ms < CM_CROSSING_MS && request_ms < interval_ms / 2;
}

#endif
