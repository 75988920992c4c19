// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The countdown behind the fault points of all four modules. It is a parameter,
 * so that it can also be running while ib_cm itself loads.
 */
#include "core.h"

int hawser_fail_nth;
EXPORT_SYMBOL_NS_GPL(hawser_fail_nth, HAWSER_INTERNAL);
module_param_named(fail_nth, hawser_fail_nth, int, 0600);
MODULE_PARM_DESC(fail_nth, "Counts fault points down, and fails the one that makes it 0");

static char fail_in[64] = "*";
module_param_string(fail_in, fail_in, sizeof(fail_in), 0600);
MODULE_PARM_DESC(fail_in, "The function whose points count, or *; set it while fail_nth is 0");

/**
 * hawser_should_fail() - pass a fault point; use fallible()
 * @function: where it is, for the log
 *
 * Context: Any.
 * Return: true if this is the one to fail.
 */
bool hawser_should_fail(const char *function)
{
	int left = READ_ONCE(hawser_fail_nth);

	if (fail_in[0] != '*' && !sysfs_streq(fail_in, function))
		return false;

	do {
		if (left <= 0)
			return false;
	} while (!try_cmpxchg(&hawser_fail_nth, &left, left - 1));

	if (left == 1)
		pr_info("injecting a fault in %s\n", function);
	return left == 1;
}
EXPORT_SYMBOL_NS_GPL(hawser_should_fail, HAWSER_INTERNAL);
