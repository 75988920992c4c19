// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The three ways in which an id ends: its consumer destroys it, ib_cm ends it on the
 * consumer's behalf, or its device is removed.
 */
#include "conn.h"

/* Stop callbacks and tell the peer. Returns false if that was done before. */
static bool cm_id_end(struct cm_id *id, enum cm_input how)
{
	lockdep_assert_held(&id->lock);
	if (id->ended)
		return false;

	id->ended = true;
	id->disabled = true;
	/* An XRC target QP is shared, and outlives whoever connected it. */
	if (id->pub.state == IB_CM_ESTABLISHED && id->params.qp_type == IB_QPT_XRC_TGT)
		how = CM_ABANDON;
	if (READ_ONCE(id->listener))
		cm_listen_stop(id);
	cm_step(id, how, NULL);
	/* If the port is over max_closing, the DREQ is sent just once. */
	if (id->state == CM_CLOSING && !cm_quota_get(id, CM_CLOSING))
		cm_step(id, CM_ABANDON, NULL);
	return true;
}

/* End the id for its consumer, and wait for its callback. Returns what cm_id_end() does. */
bool cm_id_destroy(struct cm_id *id)
{
	struct cm_port *port;
	bool first, busy;

	spin_lock_irq(&id->lock);
	first = cm_id_end(id, CM_END);
	busy = id->busy;
	spin_unlock_irq(&id->lock);
	if (busy)
		cm_id_disable_sync(id);

	/* An id's last message is not paced, and a process that exits ends thousands of ids. */
	port = READ_ONCE(id->av.port);
	if (port)
		cm_send_throttle(port);
	return first;
}

/* Each path that can drop the last user has ended the id first. */
void cm_id_release(struct kref *users)
{
	struct cm_id *id = container_of(users, struct cm_id, users);

	/* An id that never had a path holds no GID. */
	if (READ_ONCE(id->av.port)) {
		spin_lock_irq(&id->lock);
		cm_source_release(id);
		spin_unlock_irq(&id->lock);
	}

	cm_object_add(CM_OBJ_LINGERING, 1);
	cm_object_add(CM_OBJ_ID, -1);
	cm_id_unref(id);
}

/*
 * End an id and drop its creator's reference, without waiting for its callback. If a
 * destroy has ended it already, that call drops the reference instead.
 */
void cm_id_finish(struct cm_id *id, enum cm_input how)
{
	bool first;

	spin_lock_irq(&id->lock);
	first = cm_id_end(id, how);
	spin_unlock_irq(&id->lock);
	if (first)
		kref_put(&id->users, cm_id_release);
}

/* The device is being removed. The id stays valid, but all calls on it fail. */
void cm_id_disassociate(struct cm_id *id)
{
	struct cm_av av = {}, alt = {};

	cm_id_disable_sync(id);

	spin_lock_irq(&id->lock);
	if (READ_ONCE(id->listener))
		cm_listen_stop(id);
	cm_step(id, CM_ABANDON, NULL);
	cm_source_release(id);
	swap(av, id->av);
	swap(alt, id->alt_av);
	spin_unlock_irq(&id->lock);

	cm_id_detach(id, &av, &alt);
}

/* The input with which a handler's non-zero return ends its id. */
enum cm_input cm_end_input(int ret)
{
	return ret == -ENOMEM ? CM_END_BUSY : CM_END;
}
