/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What Hawser's modules share with each other alone. The symbols are in the
 * HAWSER_INTERNAL namespace, and may change in any release.
 */
#ifndef HAWSER_INTERNAL_H
#define HAWSER_INTERNAL_H

#include <linux/atomic.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <uapi/hawser_cm.h>
#include <hawser/fault.h>
#include <hawser/record.h>

#include "compat/compat.h"

#define HAWSER_VERSION "hawser-0.1.0"

/* For how many jiffies the result of a route and neighbour lookup may be cached. */
#define HAWSER_CACHE_TTL (HZ / 10)

/**
 * struct hawser_stat - one line of a debugfs file of counts
 * @name: the line's first word; NULL ends an array of these
 * @value: the count
 */
struct hawser_stat {
	const char *name;
	atomic_long_t value;
};

/* The sum of a per-CPU long. It is read without a lock, so one move can be seen by half. */
#define hawser_percpu_sum(var) ({				\
	long __sum = 0;						\
	int __cpu;						\
								\
	for_each_possible_cpu(__cpu)				\
		__sum += READ_ONCE(per_cpu(var, __cpu));	\
	max(__sum, 0L);						\
})

/* ib_cm */
struct ib_cm_event;
struct ib_cm_id;
struct ib_device;

typedef bool (*ib_cm_direct_handler)(struct ib_cm_id *cm_id, const struct ib_cm_event *event);

struct dentry *hawser_debugfs_dir(const char *module,
				  struct hawser_stat *objects);
void hawser_debugfs_counters(struct dentry *dir, struct hawser_stat *counters);
int ib_cm_id_charge(struct ib_cm_id *cm_id);
void ib_cm_set_direct_handler(struct ib_cm_id *cm_id, ib_cm_direct_handler handler);
void ib_cm_set_label(struct ib_cm_id *cm_id, const struct hawser_owner *owner,
		     const struct hawser_ends *ends);
void ib_cm_set_explained(struct ib_cm_id *cm_id);
int ib_cm_inspect(struct ib_device *device, __be32 local_id, const struct hawser_query *query,
		  struct hawser_record *rec);
u32 ib_cm_link_changes(void);
int ib_cm_check_timing(enum hawser_option option, u32 value);

/* rdma_cm */
struct rdma_cm_id;

void rdma_cm_report_directly(struct rdma_cm_id *cm_id);
void rdma_cm_admit_users(struct ib_device *device);
void rdma_cm_evict_users(struct ib_device *device);
void rdma_cm_leave_group(struct rdma_cm_id *cm_id, void *context);

#endif
