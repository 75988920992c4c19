// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that make an id listen. */
#include <linux/slab.h>

#include "ib_cm/conn/conn.h"

/* Make @id listen. @shared is as for cm_listener_insert(). */
static int cm_listen(struct cm_id *id, __be64 service_id, __be64 service_mask,
		     const struct ib_cm_compare_data *compare,
		     struct cm_id **shared)
{
	struct cm_listener *l = cm_listener_alloc(service_id, service_mask, compare);
	int ret = -EINVAL;

	if (IS_ERR(l))
		return PTR_ERR(l);

	spin_lock_irq(&id->lock);
	if (cm_allows(id, CM_START_LISTEN))
		ret = cm_listener_insert(id, l, shared) ?: cm_step(id, CM_START_LISTEN, NULL);
	spin_unlock_irq(&id->lock);

	if (ret)
		kfree(l);
	return ret;
}

/**
 * ib_cm_listen_match() - listen for a range of services, or for certain data
 * @cm_id: an idle id
 * @service_id: the service, or IB_CM_ASSIGN_SERVICE_ID to have one picked and
 *	stored in @cm_id; in that case @service_mask is ignored
 * @service_mask: the bits of a request's service id that count; 0 means all
 * @compare: what a request's private data has to start with, or NULL
 *
 * Each request gets a new id, which inherits the handler and context of @cm_id.
 *
 * Context: May sleep.
 * Return: 0; -EBUSY if some request could match both this and another listener
 * on the device; -EINVAL if the id is not idle or the service id is one of
 * those kept for assignment; or -ENOMEM.
 */
int ib_cm_listen_match(struct ib_cm_id *cm_id, __be64 service_id,
		       __be64 service_mask,
		       const struct ib_cm_compare_data *compare)
{
	return cm_listen(to_cm_id(cm_id), service_id, service_mask, compare, NULL);
}
EXPORT_SYMBOL_GPL(ib_cm_listen_match);

/**
 * ib_cm_listen() - listen for one service
 * @cm_id: an idle id
 * @service_id: as for ib_cm_listen_match()
 *
 * Context: May sleep.
 * Return: as for ib_cm_listen_match().
 */
int ib_cm_listen(struct ib_cm_id *cm_id, __be64 service_id)
{
	return ib_cm_listen_match(cm_id, service_id, 0, NULL);
}
EXPORT_SYMBOL(ib_cm_listen);

/**
 * ib_cm_id_create_and_listen() - get a share of a listener, making it if need be
 * @device: where to listen
 * @handler: for the requests
 * @service_id: as for ib_cm_listen_match()
 * @service_mask: likewise
 *
 * An existing listener is shared if its service id, mask and handler are the
 * same, and it has neither a context nor compare data. Give the share up with
 * ib_destroy_cm_id().
 *
 * Context: May sleep.
 * Return: the listener; or ERR_PTR() of -EINVAL for any other clash, or of an
 * error from ib_create_cm_id().
 */
struct ib_cm_id *ib_cm_id_create_and_listen(struct ib_device *device,
					    ib_cm_handler handler,
					    __be64 service_id,
					    __be64 service_mask)
{
	struct ib_cm_id *cm_id = ib_create_cm_id(device, handler, NULL);
	struct cm_id *shared = NULL;
	int ret;

	if (IS_ERR(cm_id))
		return cm_id;

	ret = cm_listen(to_cm_id(cm_id), service_id, service_mask, NULL, &shared);
	if (!ret)
		return cm_id;

	ib_destroy_cm_id(cm_id);
	if (shared)
		return &shared->pub;
	return ERR_PTR(ret == -EBUSY ? -EINVAL : ret);
}
EXPORT_SYMBOL_GPL(ib_cm_id_create_and_listen);

/**
 * ib_cm_insert_listen() - get a share of a listener on one service
 * @device: where to listen
 * @cm_handler: for the requests
 * @service_id: as for ib_cm_listen_match()
 *
 * Context: May sleep.
 * Return: as for ib_cm_id_create_and_listen().
 */
struct ib_cm_id *ib_cm_insert_listen(struct ib_device *device,
				     ib_cm_handler cm_handler, __be64 service_id)
{
	return ib_cm_id_create_and_listen(device, cm_handler, service_id, 0);
}
EXPORT_SYMBOL(ib_cm_insert_listen);
