// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An incoming LAP. */
#include "rx.h"

/* Takes over @ev. */
void cm_lap_receive(struct cm_id *id, struct cm_event *ev)
{
	struct cm_port *port = ev->from.port;
	enum cm_input input = CM_RX_LAP;
	u32 digest = ev->key.digest ?: 1;
	struct cm_av *av = NULL;
	struct sa_path_rec path;
	bool wanted;

	spin_lock_irq(&id->lock);
	cm_path_from_wire(&ev->from, &ev->msg.alternate, &id->params, &path);
	spin_unlock_irq(&id->lock);

	if (!rdma_protocol_roce(port->dev->ib, port->num))
		av = cm_proposed_av_create(id, &path);

	spin_lock_irq(&id->lock);
	if (id->proposed_av || id->lap_digest == digest)
		input = CM_RX_LAP_AGAIN;
	wanted = !IS_ERR_OR_NULL(av) && cm_allows(id, input) &&
		 id->pub.remote_id == cpu_to_be32(ev->msg.local_id);
	if (wanted && input == CM_RX_LAP) {
		swap(id->proposed_av, av);
		id->lap_digest = digest;
		id->tid = ev->msg.tid;
	}
	if (wanted)
		cm_step_event(id, input, ev);
	spin_unlock_irq(&id->lock);

	if (!wanted) {
		cm_dropped(av == ERR_PTR(-ENOMEM) ? CM_DROP_NO_RESOURCES :
						    CM_DROP_UNEXPECTED);
		cm_event_free(ev);
	}
	cm_proposed_av_free(av);
}
