// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Records of ids, and who may end one. A test can race a destroy against other
 * calls and against a handler's non-zero return. A correct consumer lets only
 * one of them end the id, and makes no call on it afterwards; so does this file.
 */

#include <linux/slab.h>

#include "consumer.h"

#define CONSUMER_MAX_IDS	4096
#define CONSUMER_CLAIM_WAIT	(10 * HZ)

DEFINE_SPINLOCK(consumer_lock);		/* records of ids, rules and the log */
DEFINE_MUTEX(consumer_device_lock);	/* the list of devices */
DECLARE_WAIT_QUEUE_HEAD(consumer_wait);
bool consumer_finished;

/* In order of creation; a handle is an index plus one. consumer_lock. */
static struct consumer_id *consumer_ids[CONSUMER_MAX_IDS];
static u32 consumer_id_count;

/* Returns a record that owns one share. Until it is published, kfree() frees it. */
struct consumer_id *consumer_id_alloc(void)
{
	struct consumer_id *id = kzalloc(sizeof(*id), GFP_KERNEL);

	if (!id)
		return NULL;
	id->shares = 1;
	id->refs = 1;
	mutex_init(&id->qp_lock);
	return id;
}

int consumer_id_publish(struct consumer_id *id)
{
	lockdep_assert_held(&consumer_lock);

	if (consumer_finished)
		return -ESHUTDOWN;
	if (consumer_id_count == CONSUMER_MAX_IDS)
		return -ENOSPC;
	consumer_ids[consumer_id_count++] = id;
	id->handle = consumer_id_count;
	return 0;
}

struct consumer_id *consumer_id_find(u32 handle)
{
	struct consumer_id *id = NULL;

	spin_lock_irq(&consumer_lock);
	if (handle && handle <= consumer_id_count)
		id = consumer_ids[handle - 1];
	spin_unlock_irq(&consumer_lock);
	return id;
}

/* Memory is reused, so only the newest record with this address can be right. */
struct consumer_id *consumer_id_find_ib(const struct ib_cm_id *ib)
{
	u32 i;

	lockdep_assert_held(&consumer_lock);

	for (i = consumer_id_count; i--;)
		if (consumer_ids[i]->ib == ib)
			return consumer_ids[i];
	return NULL;
}

/* Keeps our last reference from going while a call uses the id. */
int consumer_id_pin(struct consumer_id *id)
{
	int ret = -ESTALE;

	spin_lock_irq(&consumer_lock);
	if (id->refs) {
		id->users++;
		ret = 0;
	}
	spin_unlock_irq(&consumer_lock);
	return ret;
}

void consumer_id_unpin(struct consumer_id *id)
{
	spin_lock_irq(&consumer_lock);
	id->users--;
	wake_up_all(&consumer_wait);
	spin_unlock_irq(&consumer_lock);
}

static void consumer_id_begin_drop(struct consumer_id *id)
{
	lockdep_assert_held(&consumer_lock);

	id->ending++;
	if (!--id->refs)
		wait_event_lock_irq(consumer_wait, !id->users, consumer_lock);
}

static void consumer_id_end_drop(struct consumer_id *id)
{
	spin_lock_irq(&consumer_lock);
	if (!--id->ending && !id->shares)
		id->gone = true;
	wake_up_all(&consumer_wait);
	spin_unlock_irq(&consumer_lock);
}

int consumer_id_destroy(struct consumer_id *id)
{
	spin_lock_irq(&consumer_lock);
	if (!id->shares) {
		spin_unlock_irq(&consumer_lock);
		return -ESTALE;
	}
	id->shares--;
	consumer_id_begin_drop(id);
	spin_unlock_irq(&consumer_lock);

	if (id->ib) {
		ib_destroy_cm_id(id->ib);
	} else {
		consumer_rdma_close_qp(id);
		rdma_destroy_id(id->rdma);
	}
	consumer_id_end_drop(id);
	return 0;
}

/* Puts a reference from a get if there is one, or else the creator's. */
int consumer_id_put(struct consumer_id *id)
{
	int ret = 0;

	spin_lock_irq(&consumer_lock);
	if (!id->refs)
		ret = -ESTALE;
	else if (id->refs == id->shares && id->shares > 1)
		ret = -EPERM;
	if (ret) {
		spin_unlock_irq(&consumer_lock);
		return ret;
	}
	if (id->refs == id->shares)
		id->shares = 0;
	consumer_id_begin_drop(id);
	spin_unlock_irq(&consumer_lock);

	ret = consumer_ib_put(id->ib);
	consumer_id_end_drop(id);
	return ret;
}

/*
 * Asks whether a handler may end its id by returning non-zero. It may not if a
 * destroy has begun, or while a call is using the id. The wait for such a call
 * is bounded, since rdma_connect() may itself be waiting for the handler.
 */
bool consumer_id_claim(struct consumer_id *id)
{
	bool claimed;

	spin_lock_irq(&consumer_lock);
	wait_event_lock_irq_timeout(consumer_wait, !id->users, consumer_lock,
				    CONSUMER_CLAIM_WAIT);
	claimed = id->shares && !id->users;
	if (claimed) {
		id->shares--;
		id->refs--;
	}
	spin_unlock_irq(&consumer_lock);

	if (claimed && id->rdma)
		consumer_rdma_close_qp(id);
	return claimed;
}

static void consumer_id_end(struct consumer_id *id)
{
	while (!consumer_id_destroy(id))
		;
	while (id->ib && consumer_id_put(id) >= 0)
		;

	spin_lock_irq(&consumer_lock);
	wait_event_lock_irq(consumer_wait, !id->ending && !id->running, consumer_lock);
	spin_unlock_irq(&consumer_lock);
}

/*
 * Ends the ib_cm ids of @device, or all ids of both layers if it is NULL. A
 * listener comes before its children, so none appears behind the walk.
 */
void consumer_ids_end(const struct ib_device *device)
{
	struct consumer_id *id;
	u32 handle;

	lockdep_assert_held(&consumer_device_lock);

	for (handle = 1; (id = consumer_id_find(handle)); handle++)
		if (!device || id->ib_device == device)
			consumer_id_end(id);
}

void consumer_ids_free(void)
{
	lockdep_assert_held(&consumer_device_lock);

	spin_lock_irq(&consumer_lock);
	while (consumer_id_count)
		kfree(consumer_ids[--consumer_id_count]);
	spin_unlock_irq(&consumer_lock);
}
