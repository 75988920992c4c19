// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alternate paths for a running connection, and migration to them. A path that
 * a LAP names is only an offer, which both sides can load into their QP. It
 * replaces the id's alternate path once an APR has agreed to it.
 */
#include <linux/slab.h>

#include "ib_cm/cm.h"

/* A P_Key less its membership bit. */
#define CM_PARTITION_MASK GENMASK(14, 0)

static struct cm_av *cm_offer_create(struct cm_id *id, struct sa_path_rec *path)
{
	struct cm_av *offer;
	int ret;

	offer = fallible_alloc(kmalloc(sizeof(*offer), hawser_gfp()));
	if (!offer)
		return ERR_PTR(-ENOMEM);
	ret = cm_av_from_path(id->dev, path, NULL, offer);
	/* A message has no MAC address, so RoCE has no alternate paths. */
	if (!ret && rdma_protocol_roce(id->dev->ib, offer->port->num)) {
		cm_av_release(offer);
		ret = -EINVAL;
	}
	if (!ret)
		return offer;
	kfree(offer);
	return ERR_PTR(ret);
}

static void cm_offer_free(struct cm_av *offer)
{
	if (IS_ERR_OR_NULL(offer))
		return;
	cm_av_release(offer);
	kfree(offer);
}

void cm_lap_settle(struct cm_id *id, bool agreed)
{
	lockdep_assert_held(&id->lock);

	if (agreed) {
		swap(id->alt_av, *id->offer);
		id->migrated = false;
	}
	cm_offer_free(id->offer);
	id->offer = NULL;
}

/* Takes over @ev. */
void cm_lap_receive(struct cm_id *id, struct cm_event *ev)
{
	struct cm_port *port = ev->from.port;
	enum cm_input input = CM_RX_LAP;
	u32 digest = ev->key.digest ?: 1;
	struct cm_av *offer = NULL;
	struct sa_path_rec path;
	bool wanted;

	spin_lock_irq(&id->lock);
	cm_path_from_wire(&ev->from, &ev->msg.alternate, &id->terms, &path);
	spin_unlock_irq(&id->lock);

	if (!rdma_protocol_roce(port->dev->ib, port->num))
		offer = cm_offer_create(id, &path);

	spin_lock_irq(&id->lock);
	if (id->offer || id->lap_digest == digest)
		input = CM_RX_LAP_AGAIN;
	wanted = !IS_ERR_OR_NULL(offer) && cm_allows(id, input) &&
		 id->pub.remote_id == cpu_to_be32(ev->msg.local_id);
	if (wanted && input == CM_RX_LAP) {
		swap(id->offer, offer);
		id->lap_digest = digest;
		id->tid = ev->msg.tid;
	}
	if (wanted)
		cm_step_event(id, input, ev);
	spin_unlock_irq(&id->lock);

	if (!wanted) {
		cm_dropped(offer == ERR_PTR(-ENOMEM) ? CM_DROP_NO_RESOURCES :
						       CM_DROP_UNEXPECTED);
		cm_event_free(ev);
	}
	cm_offer_free(offer);
}

/* The QP has moved to its alternate path, so our messages follow it. */
int cm_lap_migrate(struct cm_id *id)
{
	if (cm_step(id, CM_MIGRATE, NULL) < 0)
		return -EINVAL;

	/* In this state the id awaits no answer, so its peer may change. */
	if (id->alt_av.port && !id->migrated) {
		swap(id->av, id->alt_av);
		id->migrated = true;
		id->terms.data_dlid = 0;
	}
	return 0;
}

/* A LAP has no P_Key, so the peer takes its path to be in the connection's partition. */
static bool cm_lap_allowed(struct cm_id *id, const struct sa_path_rec *path)
{
	return cm_allows(id, CM_SEND_LAP) &&
	       !((be16_to_cpu(path->pkey) ^ id->terms.pkey) & CM_PARTITION_MASK);
}

/**
 * ib_send_cm_lap() - offer the peer a new alternate path
 * @cm_id: an established id on an InfiniBand port, with no LAP unanswered
 * @alternate_path: a path in the connection's partition, from any port of the device
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_LAP_PRIVATE_DATA_SIZE
 *
 * The event is IB_CM_APR_RECEIVED or IB_CM_LAP_ERROR. If the APR agrees, then
 * ib_cm_init_qp_attr() for RTS gives what loads the path into the QP.
 *
 * Context: May sleep.
 * Return: 0; -EINVAL for too much private data, the wrong state, another
 * partition or RoCE; or why the path is unusable.
 */
int ib_send_cm_lap(struct ib_cm_id *cm_id, struct sa_path_rec *alternate_path,
		   const void *private_data, u8 private_data_len)
{
	struct cm_id *id = to_cm_id(cm_id);
	struct cm_msg lap = { .kind = CM_LAP };
	struct cm_av *offer;
	int ret;

	if (!alternate_path || !cm_wire_set_data(&lap, private_data, private_data_len) ||
	    !cm_id_enter(id))
		return -EINVAL;
	/* The handler may hear the answer and end the id before we return. */
	cm_id_ref(id);

	cm_path_to_wire(alternate_path, id->dev->ack_delay, &lap.alternate);
	offer = cm_offer_create(id, alternate_path);

	spin_lock_irq(&id->lock);
	ret = cm_lap_allowed(id, alternate_path) ? PTR_ERR_OR_ZERO(offer) : -EINVAL;
	if (!ret) {
		offer->timeout = lap.alternate.ack_timeout;
		swap(id->offer, offer);
		id->lap_digest = 0;
		lap.remote_timeout = cm_time_from_ms(id->resend.timeout_ms);
		cm_step(id, CM_SEND_LAP, &lap);
	}
	spin_unlock_irq(&id->lock);

	cm_offer_free(offer);
	cm_id_leave(id);
	cm_id_unref(id);
	return ret;
}
EXPORT_SYMBOL_GPL(ib_send_cm_lap);

/**
 * ib_send_cm_apr() - answer a LAP
 * @cm_id: an id that has had IB_CM_LAP_RECEIVED
 * @status: IB_CM_APR_SUCCESS to agree; any other keeps the old alternate path
 * @info: additional information, or NULL
 * @info_length: at most IB_CM_APR_INFO_LENGTH
 * @private_data: for the peer, or NULL
 * @private_data_len: at most IB_CM_APR_PRIVATE_DATA_SIZE
 *
 * Context: Any.
 * Return: 0, or -EINVAL for too much data or the wrong state.
 */
int ib_send_cm_apr(struct ib_cm_id *cm_id, enum ib_cm_apr_status status,
		   const void *info, u8 info_length, const void *private_data,
		   u8 private_data_len)
{
	struct cm_msg apr = { .kind = CM_APR, .status = status };

	if (!cm_wire_set_info(&apr, info, info_length) ||
	    !cm_wire_set_data(&apr, private_data, private_data_len))
		return -EINVAL;
	return cm_call(to_cm_id(cm_id), CM_SEND_APR, &apr);
}
EXPORT_SYMBOL_GPL(ib_send_cm_apr);
