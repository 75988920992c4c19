// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An open file, from open() to its release. */
#include "ucm.h"

/* @file is zeroed, and the caller's to free after ucm_file_release(). */
int ucm_file_open(struct ucm_file *file, struct inode *inode, struct file *filp)
{
	spin_lock_init(&file->lock);
	INIT_LIST_HEAD(&file->contexts);
	INIT_LIST_HEAD(&file->events);
	ucm_file_init_wait(file);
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
	cancel_work_sync(&file->wake_work);
	ucm_object_add(UCM_OBJ_FILE, -1);
}
