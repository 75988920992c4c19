// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An open file, from open() to its release. */
#include "ucm.h"

/* @file is zeroed, and the caller's to free after ucm_file_release(). */
int ucm_file_open(struct ucm_file *file, struct inode *inode, struct file *filp)
{
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->contexts);
	INIT_LIST_HEAD(&file->events);
	init_waitqueue_head(&file->wait);
	filp->private_data = file;
	ucm_object_add(UCM_OBJ_FILE, 1);
	return stream_open(inode, filp);
}

/* There are no commands and no readers any more. */
void ucm_file_release(struct ucm_file *file)
{
	while (!list_empty(&file->contexts)) {
		ucm_ctx_discard(list_first_entry(&file->contexts, struct ucm_ctx, file_item));
		cond_resched();
	}
	ucm_object_add(UCM_OBJ_FILE, -1);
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
	spin_lock(&file->lock);
	if (file->hung_up)
		ready |= EPOLLHUP;
	if (file->hung_up || !list_empty(&file->events))
		ready |= EPOLLIN | EPOLLRDNORM;
	spin_unlock(&file->lock);
	return ready;
}
