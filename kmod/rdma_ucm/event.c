// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Events on their way to an application. Each is on its file's list, for the
 * order, and on its id's, so that destroying or moving an id never has to look
 * at the events of others.
 */
#include <linux/slab.h>
#include <rdma/ib_marshall.h>

#include "ucma.h"

/**
 * struct ucma_event - an unread event; under the lock of its id's file
 * @file_item: in ucma_file.events
 * @ctx_item: in ucma_ctx.events
 * @serial: its number in that file
 * @ctx: the id that it counts on; for a request, the listener
 * @group: the group that it counts on too, or NULL
 * @child: for a request, the new id. That belongs to the event until it is read.
 * @resp: what the application gets
 */
struct ucma_event {
	struct list_head file_item;
	struct list_head ctx_item;
	u64 serial;
	struct ucma_ctx *ctx;
	struct ucma_group *group;
	struct ucma_ctx *child;
	struct rdma_ucm_event_resp resp;
};

static void ucma_describe_conn(const struct rdma_conn_param *from,
			       struct rdma_ucm_conn_param *to)
{
	*to = (struct rdma_ucm_conn_param) {
		.qp_num = from->qp_num,
		.srq = from->srq,
		.responder_resources = from->responder_resources,
		.initiator_depth = from->initiator_depth,
		.flow_control = from->flow_control,
		.retry_count = from->retry_count,
		.rnr_retry_count = from->rnr_retry_count,
		.private_data_len = from->private_data_len,
	};
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
}

static void ucma_describe_ud(struct ib_device *device, struct rdma_ud_param *from,
			     struct rdma_ucm_ud_param *to)
{
	to->qp_num = from->qp_num;
	to->qkey = from->qkey;
	ib_copy_ah_attr_to_user(device, &to->ah_attr, &from->ah_attr);
	to->private_data_len = from->private_data_len;
	if (from->private_data_len)
		memcpy(to->private_data, from->private_data, from->private_data_len);
}

static struct ucma_event *ucma_event_create(struct ucma_ctx *ctx, struct rdma_cm_id *cm_id,
					    struct rdma_cm_event *event, gfp_t gfp)
{
	struct ucma_event *ev = kzalloc(sizeof(*ev), gfp);

	if (!ev)
		return NULL;

	if (event->event == RDMA_CM_EVENT_MULTICAST_JOIN ||
	    event->event == RDMA_CM_EVENT_MULTICAST_ERROR)
		ev->group = (struct ucma_group *)event->param.ud.private_data;
	ev->ctx = ctx;
	ev->resp.uid = ev->group ? ev->group->uid : ctx->uid;
	ev->resp.id = ev->group ? ev->group->handle : ctx->handle;
	ev->resp.event = event->event;
	ev->resp.status = event->status;
	ev->resp.ece = event->ece;
	if (cm_id->qp_type == IB_QPT_UD)
		ucma_describe_ud(cm_id->device, &event->param.ud, &ev->resp.param.ud);
	else
		ucma_describe_conn(&event->param.conn, &ev->resp.param.conn);

	ucma_object_add(UCMA_OBJ_EVENT, 1);
	return ev;
}

static void ucma_event_free(struct ucma_event *ev)
{
	kfree(ev);
	ucma_object_add(UCMA_OBJ_EVENT, -1);
}

static void ucma_file_append(struct ucma_file *file, struct ucma_event *ev)
{
	lockdep_assert_held(&file->lock);

	ev->serial = ++file->serial;
	list_add_tail(&ev->file_item, &file->events);
	wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

static void ucma_event_queue(struct ucma_event *ev)
{
	struct ucma_ctx *ctx = ev->ctx;

	spin_lock(&ctx->lock);
	spin_lock(&ctx->file->lock);
	list_add_tail(&ev->ctx_item, &ctx->events);
	ucma_file_append(ctx->file, ev);
	spin_unlock(&ctx->file->lock);
	spin_unlock(&ctx->lock);
}

/* Returning -ENOMEM drops the request without a REJ, and the peer tries again. */
static int ucma_on_request(struct ucma_ctx *listener, struct rdma_cm_id *cm_id,
			   struct rdma_cm_event *event)
{
	struct ucma_ctx *child = NULL;
	struct ucma_event *ev = NULL;

	if ((u32)atomic_fetch_inc(&listener->unread_requests) < READ_ONCE(listener->backlog))
		ev = ucma_event_create(listener, cm_id, event, GFP_KERNEL);
	if (ev)
		child = ucma_ctx_create();
	if (!child) {
		if (ev)
			ucma_event_free(ev);
		atomic_dec(&listener->unread_requests);
		return -ENOMEM;
	}

	child->cm_id = cm_id;
	cm_id->context = child;
	ev->child = child;
	ev->resp.id = child->handle;
	ucma_event_queue(ev);
	return 0;
}

int ucma_event_handler(struct rdma_cm_id *cm_id, struct rdma_cm_event *event)
{
	struct ucma_ctx *ctx = cm_id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return ucma_on_request(ctx, cm_id, event);
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL)
		ucma_ctx_orphan(ctx);

	/*
	 * A connection that was not accepted has no tag to report under, and its
	 * accept will fail instead. Any other event comes only once, and the
	 * application would wait for it for ever.
	 */
	if (ctx->uid)
		ucma_event_queue(ucma_event_create(ctx, cm_id, event, GFP_KERNEL | __GFP_NOFAIL));
	return 0;
}

/*
 * Move an id and its unread events to the file @to. If that is NULL, the id is
 * unpublished and keeps the events. Returns how many events have been read.
 */
u32 ucma_events_move(struct ucma_ctx *ctx, struct ucma_file *to)
{
	struct ucma_file *from = ctx->file;
	struct ucma_event *ev;
	u32 reported;

	lockdep_assert_held(&ctx->mutex);

	/* In between, no reader can reach the events and no handler can add any. */
	spin_lock(&ctx->lock);
	spin_lock(&from->lock);
	list_del(&ctx->file_item);
	list_for_each_entry(ev, &ctx->events, ctx_item)
		list_del(&ev->file_item);
	reported = ctx->reported;
	spin_unlock(&from->lock);

	if (to) {
		spin_lock(&to->lock);
		ucma_ctx_publish(ctx, to);
		list_for_each_entry(ev, &ctx->events, ctx_item)
			ucma_file_append(to, ev);
		spin_unlock(&to->lock);
	} else {
		WRITE_ONCE(ctx->file, NULL);
	}
	spin_unlock(&ctx->lock);
	return reported;
}

/* Free the events of an id that is closed and unpublished. */
void ucma_events_free(struct ucma_ctx *ctx)
{
	struct ucma_event *ev, *next;

	list_for_each_entry_safe(ev, next, &ctx->events, ctx_item) {
		if (ev->child)
			ucma_ctx_discard(ev->child);
		ucma_event_free(ev);
		cond_resched();
	}
}

/* Drop the events of a group that was left. Returns how many have been read. */
u32 ucma_events_drop_group(struct ucma_ctx *ctx, struct ucma_group *group)
{
	struct ucma_event *ev, *next;
	u32 reported;

	lockdep_assert_held(&ctx->mutex);

	spin_lock(&ctx->file->lock);
	list_for_each_entry_safe(ev, next, &ctx->events, ctx_item) {
		if (ev->group != group)
			continue;
		list_del(&ev->ctx_item);
		list_del(&ev->file_item);
		ucma_event_free(ev);
	}
	reported = group->reported;
	spin_unlock(&ctx->file->lock);
	return reported;
}

/* Copy the oldest event. Returns its serial number, or 0 if there is none. */
static u64 ucma_event_peek(struct ucma_file *file, struct rdma_ucm_event_resp *resp)
{
	struct ucma_event *ev;
	u64 serial = 0;

	spin_lock(&file->lock);
	ev = list_first_entry_or_null(&file->events, struct ucma_event, file_item);
	if (ev) {
		*resp = ev->resp;
		serial = ev->serial;
	}
	spin_unlock(&file->lock);
	return serial;
}

/* Count the event as read, if it is still there to be. */
static bool ucma_event_take(struct ucma_file *file, u64 serial)
{
	struct ucma_event *ev;

	spin_lock(&file->lock);
	ev = list_first_entry_or_null(&file->events, struct ucma_event, file_item);
	if (!ev || ev->serial != serial) {
		spin_unlock(&file->lock);
		return false;
	}

	list_del(&ev->file_item);
	list_del(&ev->ctx_item);
	ev->ctx->reported++;
	if (ev->group)
		ev->group->reported++;
	if (ev->child) {
		atomic_dec(&ev->ctx->unread_requests);
		ucma_ctx_publish(ev->child, file);
	}
	spin_unlock(&file->lock);

	ucma_event_free(ev);
	return true;
}

/*
 * An event leaves the queue only once the application has it, and no lock is held
 * while it is copied. If another reader or a destroy got there meanwhile, the
 * copy is simply overwritten with the next.
 */
int ucma_get_event(struct ucma_call *call)
{
	size_t len = min_t(size_t, call->room, sizeof(call->out.event));
	struct ucma_file *file = call->file;
	u64 serial;
	int ret;

	for (;;) {
		serial = ucma_event_peek(file, &call->out.event);
		if (serial) {
			ret = ucma_copy_out(call, call->in.get_event.response, len);
			if (ret || ucma_event_take(file, serial))
				return ret;
			continue;
		}

		if (call->filp->f_flags & O_NONBLOCK)
			return -EAGAIN;
		ret = wait_event_interruptible(file->wait, !list_empty(&file->events));
		if (ret)
			return ret;
	}
}
