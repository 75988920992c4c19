/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * rdma_cm's lowest layer: ids, devices and port spaces, with their locks and references.
 * Nothing here calls a consumer's handler.
 *
 * Locks, from the outside in:
 *
 *	cma_id.handler_lock	covers callbacks, rdma_connect(), and the moment
 *				of destroy. For a request, the listener's is taken
 *				first and then the new id's.
 *	cma_id.lock		covers the id's state. Never held across a callback,
 *				so any call may be made from a handler, or under a
 *				lock that a handler takes.
 *	cma_topology		covers which devices and wildcard listeners exist.
 *				No connection ever takes it, and no application is
 *				charged for memory under it.
 *	spinlocks		cma_device.lock, and the buckets of port_space.c,
 *				addr/cache.c and addr/netevent.c.
 *				None is held with another.
 *
 * Lifetime. Destroy takes an id out of every table, releases its transport id and
 * its device, and returns. cma_id.refs then keeps only the memory, for queued work
 * and for threads that still wait for one of the id's locks.
 */
#ifndef CMA_CORE_H
#define CMA_CORE_H

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kref.h>
#include <hawser/charge.h>
#include <hawser/ib_cm.h>
#include <hawser/internal.h>
#include <hawser/rdma_cm.h>

#include "address.h"
#include "compat/compat.h"
#include "compat/ib_core.h"
#include "compat/restrack_layout.h"

/* The numbers are ABI: "rdma resource show cm_id" turns them into names. */
enum cma_state {
	CMA_IDLE,
	CMA_ADDR_QUERY,
	CMA_ADDR_RESOLVED,
	CMA_ROUTE_QUERY,
	CMA_ROUTE_RESOLVED,
	CMA_CONNECT,
	CMA_DISCONNECT,
	CMA_ADDR_BOUND,
	CMA_LISTEN,
	CMA_DEVICE_REMOVAL,
	CMA_DESTROYING,
	CMA_ADDRINFO_QUERY,
	CMA_ADDRINFO_RESOLVED,
};

#define CMA_STATES (CMA_ADDRINFO_RESOLVED + 1)

/*
 * Lockdep's subclasses of cma_id.handler_lock. A listener waits for the handler of a request,
 * but not for that id's later ones. So those may take a lock under which the listener is
 * destroyed, as nvmet's do.
 */
enum cma_handler_class {
	CMA_HANDLER_OWN,	/* of an id that a consumer made */
	CMA_HANDLER_REQUEST,	/* of a passive id, while its request is reported */
	CMA_HANDLER_PASSIVE,	/* of a passive id after that */
};

/* The events that an id's work item can have pending, in their order of delivery. */
enum cma_pending {
	CMA_PENDING_ADDR,
	CMA_PENDING_SERVICE,
	CMA_PENDING_ROUTE,
	CMA_PENDING_GROUP,
	CMA_PENDING_ADDR_CHANGE,
	CMA_PENDING_UNREACHABLE,
	CMA_PENDING_KINDS
};

/* Lines of the "objects" file in debugfs. */
enum cma_object {
	CMA_OBJ_DEVICE,
	CMA_OBJ_ID,
	CMA_OBJ_BOUND_PORT,
	CMA_OBJ_LOOKUP,
	CMA_OBJ_GROUP,
	CMA_OBJECTS
};

/**
 * struct cma_port_defaults - settings from configfs; read and written once each
 * @gid_type: the RoCE version for new ids
 * @tos: the type of service for ids that set none
 */
struct cma_port_defaults {
	enum ib_gid_type gid_type;
	u8 tos;
};

/**
 * struct cma_port - a port of a device
 * @transport: how to connect on it, or NULL if it has no connection manager; constant
 * @defaults: its settings
 */
struct cma_port {
	const struct cma_transport *transport;
	struct cma_port_defaults defaults;
};

/**
 * struct cma_device - a device that ids can attach to
 * @ib: the device; constant
 * @kref: keeps the memory
 * @serial: its number in the order of cma_devices, from 1; constant once it is there
 * @item: in cma_devices; changed under cma_topology, read under RCU
 * @lock: guards the members below, but for @ports
 * @closed: removal has begun
 * @closed_to_users: removal has begun for the ids of applications, which are notified
 *	first
 * @user_ids: attached ids of applications
 * @kernel_ids: all other attached ids
 * @notified: ids that have had DEVICE_REMOVAL; the removal waits until they are destroyed
 * @ports: indexed by port number less that of the first port
 */
struct cma_device {
	struct ib_device *ib;
	struct kref kref;
	u64 serial;
	struct list_head item;
	spinlock_t lock; /* see above */
	bool closed;
	bool closed_to_users;
	struct list_head user_ids;
	struct list_head kernel_ids;
	struct list_head notified;
	struct cma_port ports[];
};

/**
 * struct cma_options - what a consumer has set on an id
 * @tos: the type of service, or -1
 * @ack_timeout: for the QP, or -1
 * @min_rnr_timer: for the QP, or -1
 * @reuseaddr: may share its port with others that set this, until it listens
 * @afonly: a wildcard covers its own address family only
 * @afonly_set: @afonly is the consumer's choice, not the default
 * @node_type: the only kind of device that the id may use, or RDMA_NODE_UNSPECIFIED;
 *	constant once the id is bound
 * @timing: for ib_cm, by &enum hawser_option; a new request copies its listener's without
 *	the lock
 */
struct cma_options {
	s16 tos;
	s16 ack_timeout;
	s16 min_rnr_timer;
	bool reuseaddr;
	bool afonly;
	bool afonly_set;
	u8 node_type;
	u32 timing[HAWSER_OPTIONS];
};

/**
 * struct cma_binding - an id's entries in port_space.c; under the bucket's lock
 * @bound: among the ids that hold the port
 * @listening: among those that take requests for it on one device
 * @key: the port space and the port
 */
struct cma_binding {
	struct hlist_node bound;
	struct hlist_node listening;
	u32 key;
};

/**
 * struct cma_wildcard - links a wildcard listener and its per-device listeners
 * @owner: in a per-device listener, its wildcard, which outlives it; constant
 * @item: a wildcard's entry in the list of wildcards, or a per-device listener's in
 *	@listeners
 * @listeners: a wildcard's per-device listeners
 * @listener_count: how many of a wildcard's per-device listeners are not yet destroyed
 *
 * The lists are under cma_topology.
 */
struct cma_wildcard {
	struct cma_id *owner;
	struct list_head item;
	struct list_head listeners;
	atomic_t listener_count;
};

/**
 * struct cma_id - the private side of an rdma_cm_id
 * @pub: what consumers see. It is under @lock; its addresses change under the
 *	lock of their port's bucket too. Its net_work delivers @pending.
 * @gap0: ib_core reads @state, @qp_num and @res at fixed places, as restrack_layout.h
 *	explains. The gaps keep those distances, and our other members use the room.
 * @binding: its port
 * @wildcard: for a wildcard listener or a per-device listener
 * @memcg: for a user's id, the memory cgroup to charge, or NULL; counted and constant
 * @psn: the first packet sequence number, or 0 until one is needed; under @lock
 * @state: under @lock; a move to CONNECT or beyond needs @handler_lock too
 * @gap1: see @gap0
 * @created: the hawser_stamp() of its creation; constant
 * @pending: a bit for each &enum cma_pending; atomic
 * @dev_item: in one of the lists of @dev, under its lock
 * @neighbour_item: in the table of netevent.c, under its bucket's lock
 * @handler_lock: see the top of this file
 * @lock: guards @options, and the members from @dev on
 * @options: the consumer's settings
 * @qp_num: the local QP; under @lock
 * @gap2: see @gap0
 * @res: for ib_core's resource tracking
 * @refs: keeps the memory
 * @owner: who made it, or its listener; constant, and only to be shown
 * @entered: the hawser_stamp() of its last change of state; under @lock
 * @connecting: when it began to connect, until that has had an event; otherwise 0. Under
 *	@handler_lock.
 * @conn_id: ib_cm's local id for @conn, or 0; set before that, and only to be shown
 * @user: made for an application, or for a request to one; constant
 * @direct: see rdma_cm_report_directly(); set before the first call
 * @passive: made for a peer's request; constant
 * @finished: its connection has ended, failed or been rejected; never cleared
 * @dev: the device that it is attached to, or NULL
 * @transport: how to connect on that device's port
 * @conn: the transport's id. Once set it lasts as long as this one, so
 *	cma_conn() needs no lock.
 * @gid_type: the port's default when the id was attached
 * @backlog: for iWARP, where the adapter does the queueing
 * @qkey: for datagrams, or 0 while there is none
 * @qp_destroying: rdma_destroy_qp() has dropped @lock to destroy the QP
 * @srq: whether the local QP uses a shared receive queue
 * @unanswered: for iWARP, a request awaits accept or reject. At any other time those calls
 *	must not reach iw_cm: it refuses them, but is left in a state that leads to a
 *	BUG().
 * @claimed: a thread has taken this per-device listener from its wildcard, to destroy it;
 *	under cma_topology alone
 * @lookup: the address lookup in progress, or NULL
 * @query: the SA query in progress, or NULL
 * @groups: the multicast groups that it has joined
 * @changed_groups: those of them with an event pending, oldest first
 * @reporting_group: the group whose event is in the handler; only compared
 * @reporter: the task that is running that handler
 */
struct cma_id {
	struct rdma_cm_id pub;
	union {
		u8 gap0[RESTRACK_GAP(id, state) - sizeof(u32)];
		struct {
			struct cma_binding binding;
			struct cma_wildcard wildcard;
			struct mem_cgroup *memcg;
		};
	};
	u32 psn;
	enum cma_state state;
	union {
		u8 gap1[RESTRACK_GAP(state, qp_num)];
		struct {
			u32 created;
			unsigned long pending;
			struct list_head dev_item;
			struct hlist_node neighbour_item;
			struct mutex handler_lock; /* see above */
			struct mutex lock; /* see above */
			struct cma_options options;
		};
	};
	u32 qp_num;
	u8 gap2[RESTRACK_GAP(qp_num, res)];
	struct rdma_restrack_entry res;

	refcount_t refs;
	struct hawser_owner owner;
	ktime_t connecting;
	u32 entered;
	__be32 conn_id;
	bool user;
	bool direct;
	bool passive;
	bool finished;

	struct cma_device *dev;
	const struct cma_transport *transport;
	void *conn;
	enum ib_gid_type gid_type;
	int backlog;
	u32 qkey;
	bool qp_destroying;
	u8 srq;
	bool unanswered;
	bool claimed;
	struct cma_lookup *lookup;
	struct cma_sa_query *query;
	struct list_head groups;
	struct list_head changed_groups;
	const struct cma_group *reporting_group;
	const struct task_struct *reporter;
};

struct cma_group;

/**
 * struct cma_mac_change - a new MAC address at one end of some ids; on its finder's stack
 * @why: says which end
 * @netdev: the ids' interface
 * @mac: the new address
 * @ids: how many have been found so far
 * @last: the latest of those
 */
struct cma_mac_change {
	struct hawser_why why;
	const struct net_device *netdev;
	const u8 *mac;
	unsigned int ids;
	struct cma_id *last;
};

/**
 * struct cma_transport - what differs between InfiniBand, RoCE and iWARP
 * @resolve_route: fill in the paths, and then post CMA_PENDING_ROUTE
 * @listen: take requests for the id's address on its device
 * @connect: send a request
 * @accept: send a REP or its equivalent; with no parameters, an RTU
 * @qp_attr: the attributes for the QP's next transition
 * @set_timing: pass cma_options.timing on to cma_id.conn; optional
 * @join: join a multicast group; optional
 * @reject: refuse a request
 * @disconnect: send a DREQ or a DREP, or their equivalent
 * @notify: pass on an event of the QP without sleeping; optional
 * @release: destroy cma_id.conn, and wait for its callback
 * @reject_msg: the status of a REJECTED event in words
 * @consumer_reject: that status if the peer's consumer was the one to refuse
 * @max_accept_data: the most private data that @accept can send
 * @max_datagram_accept_data: the same for a UD id
 *
 * The operations up to @join run under cma_id.lock, and the others do not.
 */
struct cma_transport {
	int (*resolve_route)(struct cma_id *id, unsigned long timeout_ms);
	int (*listen)(struct cma_id *id);
	int (*connect)(struct cma_id *id, const struct rdma_conn_param *param,
		       const struct rdma_ucm_ece *ece);
	int (*accept)(struct cma_id *id, const struct rdma_conn_param *param,
		      const struct rdma_ucm_ece *ece);
	int (*qp_attr)(struct cma_id *id, struct ib_qp_attr *attr, int *mask);
	void (*set_timing)(struct cma_id *id);
	int (*join)(struct cma_id *id, struct cma_group *group);
	int (*reject)(struct cma_id *id, const void *data, u8 len, u8 reason);
	int (*disconnect)(struct cma_id *id);
	int (*notify)(struct cma_id *id, enum ib_event_type event);
	void (*release)(struct cma_id *id);
	const char *(*reject_msg)(int reason);
	int consumer_reject;
	u8 max_accept_data;
	u8 max_datagram_accept_data;
};

/**
 * struct cma_request - what selects the listener for a request from ib_cm
 * @device: the device that it came in on
 * @port: the port of that device
 * @service_id: names the port space and the port
 * @netdev: the interface that it is for, counted; NULL for a request of AF_IB
 * @local: with @netdev, the address that it asks for
 * @remote: with @netdev, the requester's
 */
struct cma_request {
	struct ib_device *device;
	u32 port;
	__be64 service_id;
	struct net_device *netdev;
	union cma_addr local;
	union cma_addr remote;
};

/**
 * struct cma_sa_query - a query to the subnet administrator (SA)
 * @id: its id; counted until the callback, which comes even after a cancel
 * @sa_query: for cancelling; under cma_id.lock
 * @sa_id: likewise
 * @index: in the table of outstanding queries; constant
 * @status: the result
 * @count: the number of @paths, or of @records
 * @records: the service records, or NULL if memory was short
 * @paths: the path records
 *
 * ib_sa's callback writes the members from @status on, and cma_id.lock guards them after.
 */
struct cma_sa_query {
	struct cma_id *id;
	struct ib_sa_query *sa_query;
	int sa_id;
	u32 index;
	int status;
	unsigned int count;
	struct sa_service_rec *records;
	struct sa_path_rec paths[];
};

static inline struct cma_id *to_cma_id(struct rdma_cm_id *pub)
{
	return container_of(pub, struct cma_id, pub);
}

static inline union cma_addr *cma_src(struct cma_id *id)
{
	return (union cma_addr *)&id->pub.route.addr.src_addr;
}

static inline union cma_addr *cma_dst(struct cma_id *id)
{
	return (union cma_addr *)&id->pub.route.addr.dst_addr;
}

static inline struct rdma_dev_addr *cma_link(struct cma_id *id)
{
	return &id->pub.route.addr.dev_addr;
}

static inline sa_family_t cma_family(struct cma_id *id)
{
	return cma_src(id)->sa.sa_family;
}

/* The QP from rdma_create_qp(), or NULL. */
static inline struct ib_qp *cma_qp(struct cma_id *id)
{
	lockdep_assert_held(&id->lock);
	return id->qp_destroying ? NULL : id->pub.qp;
}

static inline void *cma_conn(struct cma_id *id)
{
	/* Pairs with cma_set_conn(), and so makes cma_id.transport valid. */
	return smp_load_acquire(&id->conn);
}

static inline void cma_set_conn(struct cma_id *id, void *conn)
{
	/* Pairs with cma_conn(). */
	smp_store_release(&id->conn, conn);
}

/* Whether the id is removed or being destroyed, so that it gets no further event. */
static inline bool cma_is_dead(struct cma_id *id)
{
	enum cma_state state = READ_ONCE(id->state);

	return state == CMA_DEVICE_REMOVAL || state == CMA_DESTROYING;
}

static inline struct cma_port *cma_port(struct cma_device *dev, u32 port)
{
	return &dev->ports[port - rdma_start_port(dev->ib)];
}

static inline struct cma_port_defaults *cma_defaults(struct cma_device *dev, u32 port)
{
	return &cma_port(dev, port)->defaults;
}

/* For an attached id. One that has the whole device goes by the first port. */
static inline bool cma_is_iwarp(struct cma_id *id)
{
	struct ib_device *device = id->pub.device;

	return rdma_cap_iw_cm(device, id->pub.port_num ?: rdma_start_port(device));
}

static inline bool cma_type_fits(const struct cma_id *id, const struct cma_device *dev)
{
	return id->options.node_type == RDMA_NODE_UNSPECIFIED ||
	       id->options.node_type == dev->ib->node_type;
}

/* names.c */
const char *cma_state_name(enum cma_state state);

/* id.c */
extern struct hawser_stat cma_objects[CMA_OBJECTS + 1];
DECLARE_PER_CPU(long [CMA_STATES], cma_ids_in_state);
extern struct kmem_cache *cma_id_cache;
extern struct workqueue_struct *cma_wq;
void cma_sa_free(struct cma_id *id);
void cma_route_free(struct cma_id *id);
void cma_id_free(struct cma_id *id);
void cma_set_state(struct cma_id *id, enum cma_state state);
void cma_post(struct cma_id *id, enum cma_pending kind);
void cma_post_result(struct cma_id *id, enum cma_pending kind);

static inline void cma_object_add(enum cma_object kind, long n)
{
	atomic_long_add(n, &cma_objects[kind].value);
}

static inline void cma_id_get(struct cma_id *id)
{
	refcount_inc(&id->refs);
}

static inline void cma_id_put(struct cma_id *id)
{
	if (refcount_dec_and_test(&id->refs))
		cma_id_free(id);
}

/*
 * Holding either of an id's mutexes holds a reference too. A call can cause an event
 * whose handler destroys the id, and mutex_unlock() still uses the mutex after it has
 * let the next owner in.
 */
static inline void cma_lock(struct cma_id *id)
{
	cma_id_get(id);
	mutex_lock(&id->lock);
}

static inline void cma_unlock(struct cma_id *id)
{
	mutex_unlock(&id->lock);
	cma_id_put(id);
}

/* attach.c */
extern struct mutex cma_topology;
extern struct list_head cma_devices;
extern u64 cma_last_serial;
bool cma_device_closed(struct cma_device *dev, struct cma_id *id);
int cma_attach(struct cma_id *id, struct cma_device *dev, u32 port);
void cma_detach(struct cma_id *id);

/* port_space.c */
int cma_ports_init(void);
void cma_ports_exit(void);
int cma_port_reserve(struct cma_id *id);
int cma_port_make_exclusive(struct cma_id *id);
void cma_port_release(struct cma_id *id);
void cma_port_set_addr(struct cma_id *id, union cma_addr *which,
		       const union cma_addr *value);
void cma_port_listen(struct cma_id *id);
void cma_port_unlisten(struct cma_id *id);
struct cma_id *cma_port_find_listener(const struct cma_request *req);
void cma_port_visit_unattached(void (*visit)(struct cma_id *id, void *arg), void *arg);
bool cma_port_other_listener(const struct cma_request *req, struct hawser_party *party);

/* qp.c */
int cma_qp_connect(struct cma_id *id, const struct rdma_conn_param *param);
int cma_qp_fail(struct cma_id *id);
int cma_qkey_default(struct cma_id *id);
int cma_qkey_agree(struct cma_id *id, u32 qkey);

/* restrack.c */
void cma_restrack_probe(struct ib_device *device);
void cma_restrack_add(struct cma_id *id);

/* party.c */
void cma_ends_of(const union cma_addr *src, const union cma_addr *dst, struct hawser_ends *ends);
void cma_id_party(struct cma_id *id, struct hawser_party *party);

/* inspect.c */
void cma_show_connection(struct seq_file *s, struct cma_id *id);
void cma_connect_ended(struct cma_id *id, bool accepted);
int cma_connect_times_show(struct seq_file *s, void *unused);

/* failure.c */
void cma_id_failed(struct cma_id *id, struct hawser_why why, int status);
void cma_link_failed(struct cma_id *id, struct hawser_why why, int ifindex, int status);
void cma_port_clashed(struct cma_id *id, struct cma_id *holder, int status);
void cma_mac_change_add(struct cma_mac_change *change, struct cma_id *id);
void cma_mac_change_end(const struct cma_mac_change *change);
void cma_event_failed(struct cma_id *id, const struct rdma_cm_event *event);
void cma_request_failed(const struct cma_request *req, struct hawser_why why,
			const struct hawser_party *listener);
void cma_device_failed(struct list_head *ids);
void cma_id_withdrawn(struct cma_id *id);
void cma_show_wait(struct seq_file *s, struct cma_id *id);

/* Record that @call has failed, for no cause that is known better, unless @ret is 0. */
static inline int cma_call_failed(struct cma_id *id, const char *call, int ret)
{
	if (unlikely(ret))
		cma_id_failed(id, HAWSER_WHY(CALL_FAILED, "local", call), ret);
	return ret;
}

#endif
