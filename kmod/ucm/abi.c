// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The module's description of itself, and copies to its applications. */
#include <linux/uaccess.h>

#include "ucm.h"

/* The module sets this first of all. */
struct ucm_abi ucm_abi __ro_after_init;

/* No lock may be held. */
int ucm_copy_out(u64 to, const void *from, size_t len)
{
	return fallible_copy(copy_to_user(u64_to_user_ptr(to), from, len)) ? -EFAULT : 0;
}

/* For a command that cannot be undone, to find a bad address beforehand. */
bool ucm_can_reply_number(u64 to)
{
	u32 __user *number = u64_to_user_ptr(to);
	u32 old;

	return !get_user(old, number) && !put_user(old, number);
}
