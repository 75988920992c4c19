// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls by which Hawser's other modules and ib_cm tell each other what to show of an id. */
#include "ib_cm/conn/conn.h"

/**
 * ib_cm_set_label() - say whose an id is, for its failures, waits and tracepoints
 * @cm_id: an id that is new, or in the callback of its request
 * @owner: is copied
 * @ends: likewise; or NULL. An id that has them must never listen.
 *
 * Context: May sleep.
 */
void ib_cm_set_label(struct ib_cm_id *cm_id, const struct hawser_owner *owner,
		     const struct hawser_ends *ends)
{
	struct cm_id *id = to_cm_id(cm_id);

	spin_lock_irq(&id->lock);
	id->owner = *owner;
	if (ends) {
		id->ends = *ends;
		id->has_ends = true;
	}
	spin_unlock_irq(&id->lock);
}
EXPORT_SYMBOL_NS_GPL(ib_cm_set_label, HAWSER_INTERNAL);

/**
 * ib_cm_set_explained() - keep an id's coming refusal out of the history of failures
 * @cm_id: the id, whose consumer knows the cause and records that itself
 *
 * Context: May sleep.
 */
void ib_cm_set_explained(struct ib_cm_id *cm_id)
{
	struct cm_id *id = to_cm_id(cm_id);

	spin_lock_irq(&id->lock);
	id->explained = true;
	spin_unlock_irq(&id->lock);
}
EXPORT_SYMBOL_NS_GPL(ib_cm_set_explained, HAWSER_INTERNAL);

static bool cm_inspect(struct cm_id *id, const struct hawser_query *query,
		       struct hawser_record *rec)
{
	lockdep_assert_held(&id->lock);

	if (query && !hawser_query_state(query, cm_state_name(id->state)))
		return false;

	hawser_record_add(rec, "protocol=%s\tpeer_qpn=%u\tusers=%u", cm_state_name(id->state),
			  id->params.remote_qpn, kref_read(&id->users));
	if (id->state == CM_LISTEN)
		hawser_record_add(rec, "shares=%u\twaiting=%u", cm_listen_shares(id),
				  READ_ONCE(id->backlog.waiting_count));
	cm_record_history(rec, id);
	return true;
}

/**
 * ib_cm_inspect() - add the protocol's side of an id to a line of rdma_cm's
 * @device: the id's device
 * @local_id: names the id, which may have gone
 * @query: the states that are wanted, or NULL for any
 * @rec: the line
 *
 * Context: Process context, but does not sleep.
 * Return: 1 if the fields were added, 0 if the state is not wanted, or -ENOENT.
 */
int ib_cm_inspect(struct ib_device *device, __be32 local_id, const struct hawser_query *query,
		  struct hawser_record *rec)
{
	struct cm_device *dev = cm_device_find(device);
	struct cm_id *id;
	int ret = -ENOENT;

	if (!dev)
		return ret;

	rcu_read_lock();
	id = cm_id_find_rcu(dev, be32_to_cpu(local_id));
	if (id) {
		spin_lock_irq(&id->lock);
		ret = cm_inspect(id, query, rec);
		spin_unlock_irq(&id->lock);
	}
	rcu_read_unlock();
	cm_device_put(dev);
	return ret;
}
EXPORT_SYMBOL_NS_GPL(ib_cm_inspect, HAWSER_INTERNAL);
