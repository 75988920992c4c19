/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Limits that an operator can set, at load time or later. docs/tuning.md lists them. */
#ifndef HAWSER_LIMIT_H
#define HAWSER_LIMIT_H

#include <linux/bits.h>
#include <linux/moduleparam.h>

#define HAWSER_LIMIT_MAX BIT(24)

static inline int hawser_limit_set(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, HAWSER_LIMIT_MAX);
}

static const struct kernel_param_ops hawser_limit_ops __maybe_unused = {
	.set = hawser_limit_set,
	.get = param_get_uint,
};

/* @variable is an unsigned int that has no lock, so it needs READ_ONCE(). */
#define hawser_limit_param(name, variable) \
	module_param_cb(name, &hawser_limit_ops, &(variable), 0644)

#endif
