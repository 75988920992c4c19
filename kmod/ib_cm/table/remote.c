// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Ids by the identity of their peer. A known communication id means that a
 * message is a duplicate; a known QP under a new id means that the connection
 * we have for it is stale.
 *
 * The tables hold no references: an id leaves them when it ends, at the latest,
 * which is before its users let go.
 */
#include "table.h"

static int cm_remote_cmp_id(const void *key, const struct rb_node *node)
{
	const struct cm_remote *a = key;
	const struct cm_remote *b = rb_entry(node, struct cm_remote, id_node);

	return cm_order(a->id, b->id) ?: cm_order(a->node, b->node) ?:
	       cm_order(a->sidr, b->sidr);
}

static int cm_remote_cmp_qp(const void *key, const struct rb_node *node)
{
	const struct cm_remote *a = key;
	const struct cm_remote *b = rb_entry(node, struct cm_remote, qp_node);

	return cm_order(a->qpn, b->qpn) ?: cm_order(a->node, b->node);
}

static int cm_remote_order_id(struct rb_node *a, const struct rb_node *b)
{
	return cm_remote_cmp_id(rb_entry(a, struct cm_remote, id_node), b);
}

static int cm_remote_order_qp(struct rb_node *a, const struct rb_node *b)
{
	return cm_remote_cmp_qp(rb_entry(a, struct cm_remote, qp_node), b);
}

static void cm_remote_set_key(struct cm_remote *remote, const struct cm_msg *msg)
{
	remote->sidr = msg->kind == CM_SIDR_REQ;
	remote->node = remote->sidr ? msg->tid : msg->guid;
	remote->id = msg->local_id;
}

static void cm_remote_erase(struct rb_node *node, struct rb_root *root)
{
	if (RB_EMPTY_NODE(node))
		return;
	rb_erase(node, root);
	RB_CLEAR_NODE(node);
}

/*
 * Enter @id under the remote id in @msg, and under remote QP @qpn. Returns -EEXIST if
 * another id has that remote id. Returns -ESTALE if one has that QP; @old is then
 * that id, with a reference.
 */
int cm_remote_insert(struct cm_id *id, const struct cm_msg *msg, u32 qpn,
		     struct cm_id **old)
{
	struct cm_remote *remote = &id->remote;
	struct cm_device *dev = id->dev;
	struct rb_node *clash = NULL;
	int ret = 0;

	lockdep_assert_held(&id->lock);

	spin_lock(&dev->lock);
	cm_remote_set_key(remote, msg);
	remote->qpn = qpn;
	if (rb_find_add(&remote->id_node, &dev->by_remote_id, cm_remote_order_id))
		ret = -EEXIST;
	else if (!remote->sidr)
		clash = rb_find_add(&remote->qp_node, &dev->by_remote_qp,
				    cm_remote_order_qp);
	if (clash) {
		cm_remote_erase(&remote->id_node, &dev->by_remote_id);
		*old = rb_entry(clash, struct cm_id, remote.qp_node);
		cm_id_ref(*old);
		ret = -ESTALE;
	}
	spin_unlock(&dev->lock);
	return ret;
}

bool cm_remote_has_qp(struct cm_id *id)
{
	bool has;

	lockdep_assert_held(&id->lock);

	spin_lock(&id->dev->lock);
	has = !RB_EMPTY_NODE(&id->remote.qp_node);
	spin_unlock(&id->dev->lock);
	return has;
}

void cm_remote_remove(struct cm_id *id)
{
	struct cm_device *dev = id->dev;

	lockdep_assert_held(&id->lock);

	spin_lock(&dev->lock);
	cm_remote_erase(&id->remote.id_node, &dev->by_remote_id);
	cm_remote_erase(&id->remote.qp_node, &dev->by_remote_qp);
	spin_unlock(&dev->lock);
}

static struct cm_id *cm_remote_lookup(struct cm_device *dev,
				      const struct cm_remote *key)
{
	struct rb_node *node;
	struct cm_id *id;

	spin_lock_irq(&dev->lock);
	node = rb_find(key, &dev->by_remote_id, cm_remote_cmp_id);
	id = rb_entry_safe(node, struct cm_id, remote.id_node);
	if (id)
		cm_id_ref(id);
	spin_unlock_irq(&dev->lock);
	return id;
}

/* Returns the id whose peer is @remote_id on the CA @guid, with a reference, or NULL. */
struct cm_id *cm_remote_find(struct cm_device *dev, u64 guid, u32 remote_id)
{
	struct cm_remote key = { .node = guid, .id = remote_id };

	return cm_remote_lookup(dev, &key);
}

/* The same for the sender of a REQ or SIDR_REQ. */
struct cm_id *cm_remote_find_request(struct cm_device *dev,
				     const struct cm_msg *msg)
{
	struct cm_remote key;

	cm_remote_set_key(&key, msg);
	return cm_remote_lookup(dev, &key);
}
