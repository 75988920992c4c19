// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating an id, for a consumer or on behalf of a listener. */
#include <linux/nsproxy.h>
#include <linux/slab.h>

#include "conn.h"

static struct cma_id *cma_id_create(struct net *net, rdma_cm_event_handler handler,
				    void *context, enum rdma_ucm_port_space ps,
				    enum ib_qp_type qp_type)
{
	struct cma_id *id = fallible_alloc(kmem_cache_zalloc(cma_id_cache, hawser_gfp()));

	if (!id)
		return NULL;

	id->pub.event_handler = handler;
	id->pub.context = context;
	id->pub.ps = ps;
	id->pub.qp_type = qp_type;
	INIT_WORK(&id->pub.net_work, cma_event_work);
	cma_link(id)->net = get_net(net);
	rdma_restrack_new(&id->res, RDMA_RESTRACK_CM_ID);

	refcount_set(&id->refs, 1);
	id->created = hawser_stamp();
	id->entered = id->created;
	id->options = (struct cma_options) { -1, -1, -1, .node_type = RDMA_NODE_UNSPECIFIED };
	mutex_init(&id->handler_lock);
	mutex_init(&id->lock);
	INIT_LIST_HEAD(&id->wildcard.item);
	INIT_LIST_HEAD(&id->wildcard.listeners);
	INIT_LIST_HEAD(&id->groups);
	INIT_LIST_HEAD(&id->changed_groups);
	cma_object_add(CMA_OBJ_ID, 1);
	this_cpu_inc(cma_ids_in_state[CMA_IDLE]);
	return id;
}

/*
 * An id on behalf of a listener: a new connection, or a wildcard's per-device listener.
 * What it allocates later is charged to the listener's cgroup.
 */
struct cma_id *cma_id_create_child(struct cma_id *parent, enum ib_qp_type qp_type)
{
	struct cma_id *model = parent->wildcard.owner ?: parent;
	struct cma_id *id;
	int option;

	id = cma_id_create(cma_link(parent)->net, READ_ONCE(model->pub.event_handler),
			   READ_ONCE(model->pub.context), model->pub.ps, qp_type);
	if (!id)
		return NULL;

	id->memcg = hawser_memcg_get(parent->memcg);
	id->user = parent->user;
	id->owner = parent->owner;
	id->direct = parent->direct;
	for (option = 0; option < HAWSER_OPTIONS; option++)
		id->options.timing[option] = READ_ONCE(model->options.timing[option]);
	rdma_restrack_parent_name(&id->res, &parent->res);
	return id;
}

/* Free a new id that was not needed, and that nobody else has seen. */
void cma_id_discard(struct cma_id *id)
{
	rdma_restrack_del(&id->res);
	cma_id_put(id);
}

/**
 * __rdma_create_kernel_id() - make an id; use rdma_create_id()
 * @net: the namespace of its addresses
 * @event_handler: called for each event, in process context, one call at a
 *	time. If it returns non-zero, the id is destroyed.
 * @context: for the handler
 * @ps: the port space
 * @qp_type: the type of QP that it connects
 * @caller: the name that resource tracking shows
 *
 * Context: May sleep.
 * Return: the id, or ERR_PTR(-ENOMEM).
 */
struct rdma_cm_id *
__rdma_create_kernel_id(struct net *net, rdma_cm_event_handler event_handler,
			void *context, enum rdma_ucm_port_space ps,
			enum ib_qp_type qp_type, const char *caller)
{
	struct cma_id *id = cma_id_create(net, event_handler, context, ps, qp_type);

	if (!id)
		return ERR_PTR(-ENOMEM);
	id->memcg = hawser_memcg_get(hawser_memcg());
	if (caller)
		strscpy(id->owner.name, caller, sizeof(id->owner.name));
	else
		hawser_owner_set_current(&id->owner);
	rdma_restrack_set_name(&id->res, caller);
	return &id->pub;
}
EXPORT_SYMBOL(__rdma_create_kernel_id);

/**
 * rdma_create_user_id() - make an id for the current task, in its namespace
 * @event_handler: as for __rdma_create_kernel_id()
 * @context: for the handler
 * @ps: the port space
 * @qp_type: the type of QP that it connects
 *
 * Context: May sleep.
 * Return: the id, or ERR_PTR(-ENOMEM).
 */
struct rdma_cm_id *rdma_create_user_id(rdma_cm_event_handler event_handler,
				       void *context, enum rdma_ucm_port_space ps,
				       enum ib_qp_type qp_type)
{
	struct rdma_cm_id *cm_id;

	cm_id = __rdma_create_kernel_id(current->nsproxy->net_ns, event_handler,
					context, ps, qp_type, NULL);
	if (!IS_ERR(cm_id))
		to_cma_id(cm_id)->user = true;
	return cm_id;
}
EXPORT_SYMBOL(rdma_create_user_id);
