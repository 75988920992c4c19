/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * core/: the objects that every layer works on, their references, and the counters.
 *
 * Locks. All are spinlocks that disable interrupts, since drivers call
 * ib_cm_notify() from theirs. None is held across a callback. From the outside
 * in:
 *
 *	cm_id.lock	one id's state. Two are never held at once.
 *	cm_peer.lock	the pacing queues of one peer.
 *	cm_device.lock	the device's lookup tables.
 *	cm_device.dreqs	the DREQs that pacing has queued.
 *	cm_peer.tx_lock	one peer's address handles (AHs), and the order of its MADs.
 *
 * Threads. Messages are matched and applied to the state table as they arrive, in
 * the MAD layer's thread. What may sleep is left to the id's work item: resolving
 * a request's response AV, and the callbacks. One work item for each id keeps its
 * callbacks serial and in order, while other ids carry on. While it is idle, a
 * direct handler, which never waits, may run in the MAD layer's thread instead.
 *
 * Lifetime. cm_id.users counts the references that consumers hold, and
 * cm_id.refs keeps the memory. The holders of @refs are: all users together, a
 * queued work item, an armed timer, a pacing queue, a request on its way to
 * this listener, and whoever just looked the id up. So destroying an id waits
 * for nothing but a running callback.
 */
#ifndef CM_CORE_H
#define CM_CORE_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <hawser/charge.h>

#include "compat/compat.h"
#include "ib_cm/proto/timing.h"
#include "id.h"

/* Lines of the "objects" file in debugfs. */
enum cm_object {
	CM_OBJ_PORT,
	CM_OBJ_ID,
	CM_OBJ_LISTENER,
	CM_OBJ_EVENT,
	CM_OBJ_SEND,
	CM_OBJ_LINGERING,
	CM_OBJECTS
};

/* Lines of the "counters" file: reasons to lose a message or to cut a wait short. */
enum cm_drop {
	CM_DROP_MALFORMED,
	CM_DROP_UNEXPECTED,
	CM_DROP_NO_RESOURCES,
	CM_DROP_NO_ROUTE,
	CM_DROP_BACKLOG,
	CM_DROP_TX_FAILED,
	CM_DROP_PENDING,
	CM_DROP_EVICTED,
	CM_DROP_TIMEWAIT,
	CM_DROP_CLOSING,
	CM_DROP_TX_FULL,
	CM_DROP_IMPAIRED,
	CM_DROPS
};

/* For the comparison functions of trees. */
static inline int cm_order(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static inline bool cm_is_request(enum cm_kind kind)
{
	return kind == CM_REQ || kind == CM_SIDR_REQ;
}

/* counters.c */
extern struct hawser_stat cm_objects[CM_OBJECTS + 1];
extern struct hawser_stat cm_drops[CM_DROPS + 1];
DECLARE_PER_CPU(long [CM_STATES], cm_ids_in_state);
void cm_dropped(enum cm_drop why);

static inline void cm_object_add(enum cm_object kind, long n)
{
	atomic_long_add(n, &cm_objects[kind].value);
}

static inline void cm_count(struct cm_port *port, enum cm_traffic group,
			    enum cm_kind kind)
{
	atomic_long_inc(&port->traffic[group][kind]);
}

/* workqueue.c */
extern struct workqueue_struct *cm_event_wq;
extern struct workqueue_struct *cm_timer_wq;
extern struct workqueue_struct *cm_reply_wq;
int cm_workqueues_create(void);
void cm_workqueues_destroy(void);

/* device.c */
extern struct ib_client cm_client;
extern struct rw_semaphore cm_devices_lock;
extern struct list_head cm_devices;
void cm_device_put(struct cm_device *dev);
struct cm_device *cm_device_find(struct ib_device *device);

/* peer.c; peer.h has the rest */
void cm_av_release(struct cm_av *av);

/* id.c */
struct cm_id *cm_id_find_rcu(struct cm_device *dev, u32 local_id);
struct cm_id *cm_id_find(struct cm_device *dev, u32 local_id);
struct cm_id *cm_id_next(struct cm_device *dev, unsigned long *index);
void cm_id_detach(struct cm_id *id, struct cm_av *av, struct cm_av *alt);
extern struct kmem_cache *cm_id_cache;
void cm_id_free(struct cm_id *id);
bool cm_id_enter(struct cm_id *id);
void cm_id_leave(struct cm_id *id);
void cm_id_disable_sync(struct cm_id *id);

static inline void cm_id_ref(struct cm_id *id)
{
	refcount_inc(&id->refs);
}

/* Process context only, since the last reference takes the lock of cm_device.ids. */
static inline void cm_id_unref(struct cm_id *id)
{
	if (refcount_dec_and_test(&id->refs))
		cm_id_free(id);
}

/* Drop a reference while holding another, in any context. */
static inline void cm_id_unref_held(struct cm_id *id)
{
	refcount_dec(&id->refs);
}

/* event.c */
struct cm_event *cm_event_alloc(gfp_t gfp);
void cm_event_free(struct cm_event *ev);
void cm_event_kick(struct cm_id *id);
void cm_event_queue(struct cm_id *id, struct cm_event *ev);
enum rdma_network_type cm_origin_network(const struct cm_origin *from);
bool cm_origin_is_ipv4(const struct cm_origin *from);

/* ends.c */
bool cm_origin_gids(const struct cm_origin *from, union ib_gid *peer, union ib_gid *local);
void cm_message_ends(const struct cm_event *ev, struct hawser_ends *ends);
void cm_id_ends(const struct cm_id *id, struct hawser_ends *ends);

/* query.c */
int cm_query_set(void *private, const char *key, char *value);
ssize_t cm_term_write(struct file *file, const char __user *buf, size_t count,
		      int (*take)(void *private, const char *key, char *value));

/* settings.c */
u32 cm_setting(const struct cm_id *id, enum hawser_option option);
u32 cm_window_size(const struct cm_id *id, unsigned int credits);
void cm_settings_inherit(struct cm_id *id, const struct cm_id *listener);

/* history.c */
int cm_failures_show(struct seq_file *s, void *unused);
int cm_causes_show(struct seq_file *s, void *unused);

/* describe.c */
extern const char * const cm_unsent_names[];
extern const char * const cm_impairment_names[CM_IMPAIRMENTS];
void cm_id_party(const struct cm_id *id, struct hawser_party *party);
ib_cm_handler cm_shown_handler(const struct cm_id *id);
bool cm_port_is_down(const struct cm_port *port);
bool cm_awaits_peer(const struct cm_id *id);
bool cm_is_overdue(const struct cm_id *id);
void cm_record_path(struct hawser_record *rec, const struct cm_id *id);
void cm_record_history(struct hawser_record *rec, const struct cm_id *id);
void cm_record_subject(struct hawser_record *rec, const struct cm_id *id);
void cm_record_wait(struct hawser_record *rec, const struct cm_id *id);

/* failure.c */
void cm_record_step(struct cm_id *id, enum cm_input input, enum cm_auto_msg auto_msg,
		    const struct cm_msg *msg);
void cm_record_evicted(struct cm_id *id);
void cm_record_send(struct cm_port *port, const void *mad, enum cm_unsent why);
void cm_message_failed(const struct cm_event *ev, struct hawser_why why, struct cm_id *other);

#endif
