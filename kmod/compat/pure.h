/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * All that the pure code may use. State tables, codecs and timer arithmetic
 * include nothing else, so the unit tests compile them on the host as they are.
 */
#ifndef HAWSER_PURE_H
#define HAWSER_PURE_H

#include <asm/byteorder.h>

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/string.h>
#include <linux/types.h>
#else
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define u8 __u8
#define u16 __u16
#define u32 __u32
#define u64 __u64

#define sizeof_field(type, member) sizeof(((type *)0)->member)
#endif

#endif
