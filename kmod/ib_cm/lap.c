// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Alternate paths that a peer offers for a running connection, and migration
 * to them. The kernel's API has no call that sends a LAP or an APR.
 */
#include "cm.h"

void cm_lap_path(struct cm_id *id, const struct cm_event *ev,
		 struct sa_path_rec *path)
{
	lockdep_assert_held(&id->lock);
	cm_path_from_wire(&ev->from, &ev->msg.alternate, &id->terms, path);
}

static void cm_lap_apply(struct cm_id *id, struct cm_event *ev, struct cm_av *av)
{
	lockdep_assert_held(&id->lock);

	switch (id->pub.lap_state) {
	case IB_CM_LAP_RCVD:
		cm_count(ev->from.port, CM_RX_DUPLICATES, CM_LAP);
		cm_event_free(ev);
		break;
	case IB_CM_MRA_LAP_SENT:
		cm_step_event(id, CM_RX_LAP_AGAIN, ev);
		break;
	default:
		swap(id->alt_av, *av);
		id->pub.lap_state = IB_CM_LAP_RCVD;
		id->tid = ev->msg.tid;
		cm_step_event(id, CM_RX_LAP, ev);
	}
}

/* Takes over @ev. */
void cm_lap_receive(struct cm_id *id, struct cm_event *ev)
{
	struct cm_port *port = ev->from.port;
	struct sa_path_rec path;
	struct cm_av av = {};
	bool wanted;

	wanted = !rdma_protocol_roce(port->dev->ib, port->num);
	if (wanted) {
		spin_lock_irq(&id->lock);
		cm_lap_path(id, ev, &path);
		spin_unlock_irq(&id->lock);
		wanted = !cm_av_from_path(id->dev, &path, NULL, &av);
	}

	spin_lock_irq(&id->lock);
	wanted = wanted && cm_allows(id, CM_RX_LAP) &&
		 id->pub.remote_id == cpu_to_be32(ev->msg.local_id);
	if (wanted)
		cm_lap_apply(id, ev, &av);
	spin_unlock_irq(&id->lock);

	cm_av_release(&av);
	if (!wanted) {
		cm_dropped(CM_DROP_UNEXPECTED);
		cm_event_free(ev);
	}
}

/* The QP has moved to its alternate path, so our messages follow it. */
int cm_lap_migrate(struct cm_id *id)
{
	lockdep_assert_held(&id->lock);

	if (id->state != CM_ESTABLISHED ||
	    (id->pub.lap_state != IB_CM_LAP_UNINIT &&
	     id->pub.lap_state != IB_CM_LAP_IDLE))
		return -EINVAL;

	id->pub.lap_state = IB_CM_LAP_IDLE;
	/* An established id awaits no answer, so its peer may change. */
	if (id->alt_av.port) {
		swap(id->av, id->alt_av);
		id->terms.data_dlid = 0;
	}
	return 0;
}
