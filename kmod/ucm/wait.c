// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Waiting for a file's events, and waking those who do. */
#include "ucm.h"

/* The most waiters that the source of an event wakes itself. */
#define UCM_FEW_WAITERS 16

/* One run can cover several events, so it wakes the exclusive waiters too. */
static void ucm_wake_work(struct work_struct *work)
{
	wake_up_interruptible_all(&container_of(work, struct ucm_file, wake_work)->wait);
}

void ucm_file_init_wait(struct ucm_file *file)
{
	init_waitqueue_head(&file->wait);
	INIT_WORK(&file->wake_work, ucm_wake_work);
}

/*
 * The caller may be a port's MAD thread. An application can have any number of waiters,
 * and must not slow that thread down with them.
 *
 * @file cannot close meanwhile: it has @ctx, whose lock the caller holds.
 */
void ucm_file_wake(struct ucm_file *file, struct ucm_ctx *ctx)
{
	lockdep_assert_held(&ctx->lock);

	if (READ_ONCE(file->many_waiters))
		queue_work(system_dfl_wq, &file->wake_work);
	else
		wake_up_interruptible_poll(&file->wait, EPOLLIN | EPOLLRDNORM);
}

/* Called after adding a waiter. */
static void ucm_file_count_waiters(struct ucm_file *file)
{
	struct list_head *item;
	int count = 0;

	spin_lock_irq(&file->wait.lock);
	list_for_each(item, &file->wait.head) {
		if (++count > UCM_FEW_WAITERS)
			break;
	}
	WRITE_ONCE(file->many_waiters, count > UCM_FEW_WAITERS);
	spin_unlock_irq(&file->wait.lock);
}

static bool ucm_wait_is_over(struct ucm_file *file)
{
	if (!list_empty(&file->events) || READ_ONCE(file->hung_up))
		return true;
	ucm_file_count_waiters(file);
	return false;
}

/* Sleep until there may be something to read. Returns 0, or -ERESTARTSYS. */
int ucm_file_wait(struct ucm_file *file)
{
	return wait_event_interruptible(file->wait, ucm_wait_is_over(file));
}

/* Readers get what is queued, and then -ENXIO. */
void ucm_file_hang_up(struct ucm_file *file)
{
	spin_lock(&file->lock);
	WRITE_ONCE(file->hung_up, true);
	spin_unlock(&file->lock);
	wake_up_interruptible_all(&file->wait);
}

__poll_t ucm_poll(struct file *filp, poll_table *table)
{
	struct ucm_file *file = filp->private_data;
	__poll_t ready = 0;

	poll_wait(filp, &file->wait, table);
	if (table && table->_qproc)
		ucm_file_count_waiters(file);
	spin_lock(&file->lock);
	if (file->hung_up)
		ready |= EPOLLHUP;
	if (file->hung_up || !list_empty(&file->events))
		ready |= EPOLLIN | EPOLLRDNORM;
	spin_unlock(&file->lock);
	return ready;
}
