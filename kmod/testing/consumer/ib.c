// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The test consumer's side of ib_cm: devices, handlers and calls. */

#include <linux/slab.h>
#include <rdma/ib_cache.h>

#include "consumer.h"

/* About 1 ms, so that the caller's timeout decides when a message is resent. */
#define CONSUMER_PACKET_LIFE 8

struct consumer_device {
	struct list_head node;
	struct ib_device *device;
};

static LIST_HEAD(consumer_devices);	/* consumer_device_lock */
static struct ib_client consumer_client;

/* Each stock module has only one of these, and the other is then NULL. */
#pragma weak ib_send_cm_mra
#pragma weak ib_prepare_cm_mra

/* For the other events, the stock module leaves private_data uninitialised. */
static bool consumer_ib_is_message(enum ib_cm_event_type type)
{
	switch (type) {
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_LAP_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
	case IB_CM_USER_ESTABLISHED:
	case IB_CM_TIMEWAIT_EXIT:
		return false;
	default:
		return true;
	}
}

/* Fills in @event, and returns the listener if it is a request. */
static struct ib_cm_id *consumer_ib_describe(const struct ib_cm_id *ib,
					     const struct ib_cm_event *from,
					     struct consumer_event *event)
{
	event->type = from->event;
	event->service_id = be64_to_cpu(ib->service_id);
	strscpy(event->device, dev_name(&ib->device->dev), sizeof(event->device));
	/* Every message has room for more private data than the log keeps. */
	if (consumer_ib_is_message(from->event))
		memcpy(event->data, from->private_data, sizeof(event->data));

	switch (from->event) {
	case IB_CM_REQ_RECEIVED:
		event->qp_num = from->param.req_rcvd.remote_qpn;
		return from->param.req_rcvd.listen_id;
	case IB_CM_SIDR_REQ_RECEIVED:
		event->service_id = be64_to_cpu(from->param.sidr_req_rcvd.service_id);
		return from->param.sidr_req_rcvd.listen_id;
	case IB_CM_REP_RECEIVED:
		event->qp_num = from->param.rep_rcvd.remote_qpn;
		break;
	case IB_CM_REJ_RECEIVED:
		event->status = from->param.rej_rcvd.reason;
		break;
	case IB_CM_SIDR_REP_RECEIVED:
		event->status = from->param.sidr_rep_rcvd.status;
		event->qp_num = from->param.sidr_rep_rcvd.qpn;
		event->qkey = from->param.sidr_rep_rcvd.qkey;
		break;
	case IB_CM_REQ_ERROR:
	case IB_CM_REP_ERROR:
	case IB_CM_DREQ_ERROR:
	case IB_CM_SIDR_REQ_ERROR:
		event->status = from->param.send_status;
		break;
	default:
		break;
	}
	return NULL;
}

static int consumer_ib_event(struct ib_cm_id *ib, const struct ib_cm_event *from, u32 handler)
{
	struct consumer_event event = { .handler = handler };
	struct consumer_id *id = ib->context, *listener;
	struct ib_cm_id *listen_id;
	unsigned long flags;

	event.context = id ? id->handle : 0;
	listen_id = consumer_ib_describe(ib, from, &event);
	if (listen_id || !id) {
		spin_lock_irqsave(&consumer_lock, flags);
		id = consumer_id_find_ib(listen_id ?: ib);
		spin_unlock_irqrestore(&consumer_lock, flags);
	}
	if (!listen_id)
		return id ? consumer_callback(id, NULL, &event) : 0;

	/* A request can come before the call that made the listener has returned. */
	listener = id;
	id = listener ? consumer_child(listener, ib, NULL) : NULL;
	if (!id)
		return -ECONNREFUSED;
	ib->context = id;
	return consumer_callback(id, listener, &event);
}

static int consumer_ib_handler0(struct ib_cm_id *ib, const struct ib_cm_event *event)
{
	return consumer_ib_event(ib, event, 0);
}

static int consumer_ib_handler1(struct ib_cm_id *ib, const struct ib_cm_event *event)
{
	return consumer_ib_event(ib, event, 1);
}

static struct ib_cm_id *consumer_ib_new(const struct consumer_call *call, void *context)
{
	ib_cm_handler handler = call->handler ? consumer_ib_handler1 : consumer_ib_handler0;
	__be64 service_id = cpu_to_be64(call->service_id);
	struct ib_device *device = NULL;
	struct consumer_device *entry;

	lockdep_assert_held(&consumer_device_lock);

	list_for_each_entry(entry, &consumer_devices, node)
		if (!strcmp(dev_name(&entry->device->dev), call->device))
			device = entry->device;
	if (!device)
		return ERR_PTR(-ENODEV);

	if (call->op == CONSUMER_IB_CREATE)
		return ib_create_cm_id(device, handler,
				       call->flags & CONSUMER_NO_CONTEXT ? NULL : context);
	if (call->op == CONSUMER_IB_INSERT_LISTEN)
		return ib_cm_insert_listen(device, handler, service_id);
	if (!consumer_extra.create_and_listen)
		return ERR_PTR(-EOPNOTSUPP);
	return consumer_extra.create_and_listen(device, handler, service_id,
						cpu_to_be64(call->service_mask));
}

int consumer_ib_create(const struct consumer_request *req)
{
	struct consumer_id *id = consumer_id_alloc(), *known;
	struct ib_cm_id *ib;
	int ret;

	if (!id)
		return -ENOMEM;

	mutex_lock(&consumer_device_lock);
	ib = consumer_ib_new(req->call, id);
	ret = PTR_ERR_OR_ZERO(ib);
	if (ret)
		goto out;
	id->ib = ib;
	id->ib_device = ib->device;

	spin_lock_irq(&consumer_lock);
	known = consumer_id_find_ib(ib);
	if (known && known->shares) {
		known->shares++;
		known->refs++;
		req->reply->id = known->handle;
	} else {
		ret = consumer_id_publish(id);
		req->reply->id = id->handle;
		if (!ret)
			id = NULL;
	}
	spin_unlock_irq(&consumer_lock);

	if (ret)
		ib_destroy_cm_id(ib);
out:
	mutex_unlock(&consumer_device_lock);
	kfree(id);
	return ret;
}

/* Copies the path of an rdma_cm id, and returns a reference to its source GID. */
static const struct ib_gid_attr *consumer_ib_path(u32 handle, struct ib_device *device,
						  struct sa_path_rec *path)
{
	const struct ib_gid_attr *sgid = ERR_PTR(-EDESTADDRREQ);
	struct consumer_id *id = consumer_id_find(handle);
	const struct rdma_route *route;

	if (!id || !id->rdma || consumer_id_pin(id))
		return ERR_PTR(-EBADF);

	route = &id->rdma->route;
	if (route->path_rec && route->num_pri_alt_paths) {
		*path = *route->path_rec;
		path->packet_life_time = CONSUMER_PACKET_LIFE;
		sgid = rdma_find_gid_by_port(device, &path->sgid,
					     sa_conv_pathrec_to_gid_type(path),
					     id->rdma->port_num, NULL);
	}
	consumer_id_unpin(id);
	return sgid;
}

static int consumer_ib_send_request(struct ib_cm_id *ib, const struct consumer_call *call)
{
	const struct ib_gid_attr *sgid;
	struct sa_path_rec path;
	int ret;

	sgid = consumer_ib_path(call->route, ib->device, &path);
	if (IS_ERR(sgid))
		return PTR_ERR(sgid);

	if (call->op == CONSUMER_IB_REQ) {
		struct ib_cm_req_param param = {
			.primary_path = &path,
			.ppath_sgid_attr = sgid,
			.service_id = cpu_to_be64(call->service_id),
			.qp_num = consumer_call_qp_num(call),
			.qp_type = IB_QPT_RC,
			.private_data = call->data,
			.private_data_len = call->data_len,
			.remote_cm_response_timeout = call->timeout,
			.local_cm_response_timeout = call->peer_timeout,
			.max_cm_retries = call->retries,
		};

		ret = ib_send_cm_req(ib, &param);
	} else {
		struct ib_cm_sidr_req_param param = {
			.path = &path,
			.sgid_attr = sgid,
			.service_id = cpu_to_be64(call->service_id),
			.timeout_ms = DIV_ROUND_UP_ULL(4096ULL << call->timeout, NSEC_PER_MSEC),
			.private_data = call->data,
			.private_data_len = call->data_len,
			.max_cm_retries = call->retries,
		};

		ret = ib_send_cm_sidr_req(ib, &param);
	}
	rdma_put_gid_attr(sgid);
	return ret;
}

static int consumer_ib_send_rep(struct ib_cm_id *ib, const struct consumer_call *call)
{
	struct ib_cm_rep_param param = {
		.qp_num = consumer_call_qp_num(call),
		.private_data = call->data,
		.private_data_len = call->data_len,
	};

	return ib_send_cm_rep(ib, &param);
}

static int consumer_ib_send_sidr_rep(struct ib_cm_id *ib, const struct consumer_call *call)
{
	struct ib_cm_sidr_rep_param param = {
		.status = call->value,
		.qp_num = consumer_call_qp_num(call),
		.qkey = call->qkey,
		.private_data = call->data,
		.private_data_len = call->data_len,
	};

	return ib_send_cm_sidr_rep(ib, &param);
}

static int consumer_ib_listen_match(struct ib_cm_id *ib, const struct consumer_call *call)
{
	struct ib_cm_compare_data compare;
	int ret;

	if (!consumer_extra.listen_match)
		return -EOPNOTSUPP;

	memcpy(compare.data, call->data, sizeof(compare.data));
	memcpy(compare.mask, call->mask, sizeof(compare.mask));
	ret = consumer_extra.listen_match(ib, cpu_to_be64(call->service_id),
					  cpu_to_be64(call->service_mask),
					  call->flags & CONSUMER_COMPARE ? &compare : NULL);
	/* The CM must have taken a copy. */
	memzero_explicit(&compare, sizeof(compare));
	return ret;
}

static int consumer_ib_get(struct consumer_id *id)
{
	int ret = 0;

	if (!consumer_extra.get)
		return -EOPNOTSUPP;

	spin_lock_irq(&consumer_lock);
	if (id->refs) {
		consumer_extra.get(id->ib);
		id->refs++;
	} else {
		ret = -ESTALE;
	}
	spin_unlock_irq(&consumer_lock);
	return ret;
}

int consumer_ib_call(const struct consumer_request *req)
{
	const struct consumer_call *call = req->call;
	struct ib_cm_id *ib = req->id->ib;
	unsigned long flags;
	int ret;

	switch (call->op) {
	case CONSUMER_QUERY:
		req->reply->state = READ_ONCE(ib->state);
		req->reply->service_id = be64_to_cpu(ib->service_id);
		return 0;
	case CONSUMER_NOTIFY:
		local_irq_save(flags);
		ret = ib_cm_notify(ib, IB_EVENT_COMM_EST);
		WARN_ONCE(!irqs_disabled(), "ib_cm_notify() turned interrupts on\n");
		local_irq_restore(flags);
		return ret;
	case CONSUMER_IB_LISTEN:
		return ib_cm_listen(ib, cpu_to_be64(call->service_id));
	case CONSUMER_IB_LISTEN_MATCH:
		return consumer_ib_listen_match(ib, call);
	case CONSUMER_IB_GET:
		return consumer_ib_get(req->id);
	case CONSUMER_IB_REQ:
	case CONSUMER_IB_SIDR_REQ:
		return consumer_ib_send_request(ib, call);
	case CONSUMER_IB_REP:
		return consumer_ib_send_rep(ib, call);
	case CONSUMER_IB_SIDR_REP:
		return consumer_ib_send_sidr_rep(ib, call);
	case CONSUMER_IB_RTU:
		return ib_send_cm_rtu(ib, call->data, call->data_len);
	case CONSUMER_IB_MRA:
		if (ib_send_cm_mra)
			return ib_send_cm_mra(ib, call->timeout, call->data, call->data_len);
		fallthrough;
	case CONSUMER_IB_PREPARE_MRA:
		return ib_prepare_cm_mra ? ib_prepare_cm_mra(ib) : -EOPNOTSUPP;
	case CONSUMER_IB_REJ:
		return ib_send_cm_rej(ib, IB_CM_REJ_CONSUMER_DEFINED, NULL, 0, call->data,
				      call->data_len);
	case CONSUMER_IB_DREQ:
		return ib_send_cm_dreq(ib, call->data, call->data_len);
	case CONSUMER_IB_DREP:
		return ib_send_cm_drep(ib, call->data, call->data_len);
	default:
		return -ENOTTY;
	}
}

static int consumer_add_device(struct ib_device *device)
{
	struct consumer_device *entry = kzalloc(sizeof(*entry), GFP_KERNEL);

	if (!entry)
		return -ENOMEM;
	entry->device = device;
	ib_set_client_data(device, &consumer_client, entry);

	mutex_lock(&consumer_device_lock);
	list_add_tail(&entry->node, &consumer_devices);
	mutex_unlock(&consumer_device_lock);
	return 0;
}

/* ib_cm has no removal event: its consumers must end their ids themselves. */
static void consumer_remove_device(struct ib_device *device, void *data)
{
	struct consumer_device *entry = data;

	mutex_lock(&consumer_device_lock);
	list_del(&entry->node);
	consumer_ids_end(device);
	mutex_unlock(&consumer_device_lock);
	kfree(entry);
}

static struct ib_client consumer_client = {
	.name = KBUILD_MODNAME,
	.add = consumer_add_device,
	.remove = consumer_remove_device,
};

int consumer_ib_init(void)
{
	int ret = ib_register_client(&consumer_client);

	if (ret)
		return ret;
	consumer_extra_init();
	return 0;
}

void consumer_ib_exit(void)
{
	ib_unregister_client(&consumer_client);
	consumer_extra_exit();
}
