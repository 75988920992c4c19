/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Hawser's modules replace Linux's as a set. Linux's would link against ours,
 * so ib_cm refuses them. Ours cannot link against Linux's, and as none of our
 * code runs then, the name of a missing symbol has to give the reason.
 */
#ifndef HAWSER_GUARD_H
#define HAWSER_GUARD_H

#include <linux/compiler.h>

extern const char hawser_needs_its_own_ib_cm;

#define MODULE_NEEDS_HAWSER() \
	static const char *const hawser_guard __used = &hawser_needs_its_own_ib_cm

void cm_guard_init(void);
void cm_guard_exit(void);

#endif
