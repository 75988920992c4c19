// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From ib_cm's events to the application's. */
#include <rdma/ib_marshall.h>

#include "iucm.h"

/* An event has the whole field, since a message does not say how much of it is used. */
static const u8 iucm_data_sizes[] = {
	[IB_CM_REQ_RECEIVED]		= IB_CM_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_REP_RECEIVED]		= IB_CM_REP_PRIVATE_DATA_SIZE,
	[IB_CM_RTU_RECEIVED]		= IB_CM_RTU_PRIVATE_DATA_SIZE,
	[IB_CM_DREQ_RECEIVED]		= IB_CM_DREQ_PRIVATE_DATA_SIZE,
	[IB_CM_DREP_RECEIVED]		= IB_CM_DREP_PRIVATE_DATA_SIZE,
	[IB_CM_MRA_RECEIVED]		= IB_CM_MRA_PRIVATE_DATA_SIZE,
	[IB_CM_REJ_RECEIVED]		= IB_CM_REJ_PRIVATE_DATA_SIZE,
	[IB_CM_LAP_RECEIVED]		= IB_CM_LAP_PRIVATE_DATA_SIZE,
	[IB_CM_APR_RECEIVED]		= IB_CM_APR_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REQ_RECEIVED]	= IB_CM_SIDR_REQ_PRIVATE_DATA_SIZE,
	[IB_CM_SIDR_REP_RECEIVED]	= IB_CM_SIDR_REP_PRIVATE_DATA_SIZE,
};

static void iucm_describe_req(const struct ib_cm_req_event_param *req,
			      struct ib_ucm_event_resp *resp)
{
	struct ib_ucm_req_event_resp *to = &resp->u.req_resp;

	*to = (struct ib_ucm_req_event_resp) {
		.port = req->port,
		.remote_ca_guid = req->remote_ca_guid,
		.qp_type = req->qp_type,
		.remote_qpn = req->remote_qpn,
		.remote_qkey = req->remote_qkey,
		.srq = req->srq,
		.starting_psn = req->starting_psn,
		.initiator_depth = req->initiator_depth,
		.responder_resources = req->responder_resources,
		.flow_control = req->flow_control,
		.rnr_retry_count = req->rnr_retry_count,
		.retry_count = req->retry_count,
		.remote_cm_response_timeout = req->remote_cm_response_timeout,
		.local_cm_response_timeout = req->local_cm_response_timeout,
	};

	resp->present |= IB_UCM_PRES_PRIMARY;
	ib_copy_path_rec_to_user(&to->primary_path, req->primary_path);
	if (!req->alternate_path)
		return;
	resp->present |= IB_UCM_PRES_ALTERNATE;
	ib_copy_path_rec_to_user(&to->alternate_path, req->alternate_path);
}

static void iucm_describe_rep(const struct ib_cm_rep_event_param *rep,
			      struct ib_ucm_rep_event_resp *to)
{
	*to = (struct ib_ucm_rep_event_resp) {
		.remote_ca_guid = rep->remote_ca_guid,
		.remote_qpn = rep->remote_qpn,
		.remote_qkey = rep->remote_qkey,
		.srq = rep->srq,
		.starting_psn = rep->starting_psn,
		.initiator_depth = rep->initiator_depth,
		.responder_resources = rep->responder_resources,
		.flow_control = rep->flow_control,
		.rnr_retry_count = rep->rnr_retry_count,
		.failover_accepted = rep->failover_accepted,
		.target_ack_delay = rep->target_ack_delay,
	};
}

static void iucm_describe_info(struct iucm_report *report, const void *info, u8 len)
{
	report->info_len = min_t(u8, len, IUCM_INFO_MAX);
	memcpy(report->info, info, report->info_len);
	if (len)
		report->resp.present |= IB_UCM_PRES_INFO;
}

static void iucm_describe(const struct ib_cm_event *event, struct iucm_report *report)
{
	struct ib_ucm_event_resp *resp = &report->resp;
	const typeof(event->param) *param = &event->param;

	resp->event = event->event;
	report->data_len = iucm_data_sizes[event->event];
	if (report->data_len) {
		memcpy(report->data, event->private_data, report->data_len);
		resp->present |= IB_UCM_PRES_DATA;
	}

	switch (event->event) {
	case IB_CM_REQ_RECEIVED:
		iucm_describe_req(&param->req_rcvd, resp);
		break;
	case IB_CM_REP_RECEIVED:
		iucm_describe_rep(&param->rep_rcvd, &resp->u.rep_resp);
		break;
	case IB_CM_MRA_RECEIVED:
		resp->u.mra_resp.timeout = param->mra_rcvd.service_timeout;
		break;
	case IB_CM_REJ_RECEIVED:
		resp->u.rej_resp.reason = param->rej_rcvd.reason;
		iucm_describe_info(report, param->rej_rcvd.ari, param->rej_rcvd.ari_length);
		break;
	case IB_CM_LAP_RECEIVED:
		resp->present |= IB_UCM_PRES_ALTERNATE;
		ib_copy_path_rec_to_user(&resp->u.lap_resp.path, param->lap_rcvd.alternate_path);
		break;
	case IB_CM_APR_RECEIVED:
		resp->u.apr_resp.status = param->apr_rcvd.ap_status;
		iucm_describe_info(report, param->apr_rcvd.apr_info, param->apr_rcvd.info_len);
		break;
	case IB_CM_SIDR_REQ_RECEIVED:
		resp->u.sidr_req_resp.port = param->sidr_req_rcvd.port;
		resp->u.sidr_req_resp.pkey = param->sidr_req_rcvd.pkey;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		resp->u.sidr_rep_resp = (struct ib_ucm_sidr_rep_event_resp) {
			.status = param->sidr_rep_rcvd.status,
			.qpn = param->sidr_rep_rcvd.qpn,
			.qkey = param->sidr_rep_rcvd.qkey,
		};
		iucm_describe_info(report, param->sidr_rep_rcvd.info,
				   param->sidr_rep_rcvd.info_len);
		break;
	default:
		resp->u.send_status = param->send_status;
	}
}

static void iucm_report(struct ucm_event *ev, const struct ib_cm_event *event)
{
	struct iucm_report *report = (void *)ev->report;

	iucm_describe(event, report);
	report->resp.id = (ev->child ?: ev->ctx)->handle;

	spin_lock(&ev->ctx->lock);
	report->resp.uid = to_iucm_ctx(ev->ctx)->uid;
	spin_unlock(&ev->ctx->lock);
	ucm_event_queue(ev);
}

static int iucm_on_request(struct iucm_ctx *listener, struct ib_cm_id *cm_id,
			   const struct ib_cm_event *event)
{
	struct mem_cgroup *outer = set_active_memcg(listener->ucm.memcg);
	struct ucm_event *ev = NULL;
	struct iucm_ctx *child;

	if (!ib_cm_id_charge(cm_id))
		ev = ucm_request_create(&listener->ucm);
	set_active_memcg(outer);
	if (!ev)
		return -ENOMEM;

	/* Once it is attached a removal may close it, which waits for us to return. */
	child = to_iucm_ctx(ev->child);
	child->cm_id = cm_id;
	cm_id->context = child;
	if (iucm_attach(child, listener->dev)) {
		child->cm_id = NULL;
		ucm_request_abort(ev);
		return -ENXIO;
	}
	iucm_report(ev, event);
	return 0;
}

/* The REQ of a peer-to-peer connect is for the id that it arrives on. */
static bool iucm_is_new(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	if (event->event == IB_CM_REQ_RECEIVED)
		return event->param.req_rcvd.listen_id != cm_id;
	return event->event == IB_CM_SIDR_REQ_RECEIVED;
}

int iucm_event_handler(struct ib_cm_id *cm_id, const struct ib_cm_event *event)
{
	struct iucm_ctx *ctx = cm_id->context;

	if (iucm_is_new(cm_id, event))
		return iucm_on_request(ctx, cm_id, event);
	iucm_report(ucm_event_create(&ctx->ucm), event);
	return 0;
}

static int iucm_deliver(struct ucm_call *call)
{
	const struct ib_ucm_event_get *cmd = call->in;
	const struct iucm_report *report = call->out;

	if (report->data_len > cmd->data_len || report->info_len > cmd->info_len)
		return -ENOMEM;
	return ucm_copy_out(cmd->response, &report->resp, sizeof(report->resp)) ?:
	       ucm_copy_out(cmd->data, report->data, report->data_len) ?:
	       ucm_copy_out(cmd->info, report->info, report->info_len);
}

int iucm_get_event(struct ucm_call *call)
{
	return ucm_event_read(call, iucm_deliver);
}
