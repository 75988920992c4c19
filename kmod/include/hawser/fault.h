/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Fault points, for testing error paths. The kernel's own fault injection is off
 * in distribution kernels, and counts per task, while much of our work is done by
 * workers. These exist only in a build with HAWSER_FAULTS=y.
 */
#ifndef HAWSER_FAULT_H
#define HAWSER_FAULT_H

#include <linux/err.h>

#ifdef HAWSER_FAULTS
extern int hawser_fail_nth;
bool hawser_should_fail(const char *function) __cold;

/* The benchmark runs this build too, so an idle point makes no call. */
static inline bool hawser_fault_at(const char *function)
{
	return READ_ONCE(hawser_fail_nth) > 0 && hawser_should_fail(function);
}
#else
static inline bool hawser_fault_at(const char *function)
{
	return false;
}
#endif

/* The value of @call; or if a test says so, @failure, and the call is not made. */
#define fallible(call, failure) (hawser_fault_at(__func__) ? (failure) : (call))

/* The same for the three ways in which a call says that memory is short. */
#define fallible_alloc(call)	fallible(call, NULL)
#define fallible_ptr(call)	fallible(call, ERR_PTR(-ENOMEM))
#define fallible_int(call)	fallible(call, -ENOMEM)

/* And for a copy to or from user memory, which returns the bytes that are left. */
#define fallible_copy(call)	fallible(call, 1)

#endif
