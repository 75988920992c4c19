// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reject reasons in words. Consumers log these, so they read as Linux's do. */
#include "core.h"

#define REASON(name, text) \
	[IB_CM_REJ_##name] = text

static const char * const cm_reasons[] = {
	REASON(NO_QP, "no QP"),
	REASON(NO_EEC, "no EEC"),
	REASON(NO_RESOURCES, "no resources"),
	REASON(TIMEOUT, "timeout"),
	REASON(UNSUPPORTED, "unsupported"),
	REASON(INVALID_COMM_ID, "invalid comm ID"),
	REASON(INVALID_COMM_INSTANCE, "invalid comm instance"),
	REASON(INVALID_SERVICE_ID, "invalid service ID"),
	REASON(INVALID_TRANSPORT_TYPE, "invalid transport type"),
	REASON(STALE_CONN, "stale conn"),
	REASON(RDC_NOT_EXIST, "RDC not exist"),
	REASON(INVALID_GID, "invalid GID"),
	REASON(INVALID_LID, "invalid LID"),
	REASON(INVALID_SL, "invalid SL"),
	REASON(INVALID_TRAFFIC_CLASS, "invalid traffic class"),
	REASON(INVALID_HOP_LIMIT, "invalid hop limit"),
	REASON(INVALID_PACKET_RATE, "invalid packet rate"),
	REASON(INVALID_ALT_GID, "invalid alt GID"),
	REASON(INVALID_ALT_LID, "invalid alt LID"),
	REASON(INVALID_ALT_SL, "invalid alt SL"),
	REASON(INVALID_ALT_TRAFFIC_CLASS, "invalid alt traffic class"),
	REASON(INVALID_ALT_HOP_LIMIT, "invalid alt hop limit"),
	REASON(INVALID_ALT_PACKET_RATE, "invalid alt packet rate"),
	REASON(PORT_CM_REDIRECT, "port CM redirect"),
	REASON(PORT_REDIRECT, "port redirect"),
	REASON(INVALID_MTU, "invalid MTU"),
	REASON(INSUFFICIENT_RESP_RESOURCES, "insufficient resp resources"),
	REASON(CONSUMER_DEFINED, "consumer defined"),
	REASON(INVALID_RNR_RETRY, "invalid RNR retry"),
	REASON(DUPLICATE_LOCAL_COMM_ID, "duplicate local comm ID"),
	REASON(INVALID_CLASS_VERSION, "invalid class version"),
	REASON(INVALID_FLOW_LABEL, "invalid flow label"),
	REASON(INVALID_ALT_FLOW_LABEL, "invalid alt flow label"),
	REASON(VENDOR_OPTION_NOT_SUPPORTED, "vendor option is not supported"),
};

/**
 * ibcm_reject_msg() - put the reason of a REJ in words
 * @reason: any number
 *
 * Context: Any.
 * Return: a constant string.
 */
const char *ibcm_reject_msg(int reason)
{
	bool known = reason >= 0 && reason < ARRAY_SIZE(cm_reasons) &&
		     cm_reasons[reason];

	return known ? cm_reasons[reason] : "unrecognized reason";
}
EXPORT_SYMBOL(ibcm_reject_msg);
