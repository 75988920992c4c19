// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that load an alternate path into an established connection. */
#include "ib_cm/conn/conn.h"

/* A P_Key less its membership bit. */
#define CM_PARTITION_MASK GENMASK(14, 0)

/* A LAP has no P_Key, so the peer takes its path to be in the connection's partition. */
static bool cm_lap_allowed(struct cm_id *id, const struct sa_path_rec *path)
{
	return cm_allows(id, CM_SEND_LAP) &&
	       !((be16_to_cpu(path->pkey) ^ id->params.pkey) & CM_PARTITION_MASK);
}

/**
 * ib_send_cm_lap() - propose a new alternate path to the peer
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
	struct cm_av *av;
	int ret;

	if (!alternate_path || !cm_wire_set_data(&lap, private_data, private_data_len) ||
	    !cm_id_enter(id))
		return -EINVAL;
	/* The handler may get the answer and end the id before we return. */
	cm_id_ref(id);

	cm_path_to_wire(alternate_path, id->dev->ack_delay, &lap.alternate);
	av = cm_proposed_av_create(id, alternate_path);

	spin_lock_irq(&id->lock);
	ret = cm_lap_allowed(id, alternate_path) ? PTR_ERR_OR_ZERO(av) : -EINVAL;
	if (!ret) {
		av->timeout = lap.alternate.ack_timeout;
		swap(id->proposed_av, av);
		id->lap_digest = 0;
		lap.remote_timeout = cm_time_from_ms(id->resend.timeout_ms);
		cm_step(id, CM_SEND_LAP, &lap);
	}
	spin_unlock_irq(&id->lock);

	cm_proposed_av_free(av);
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
