/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Addresses: binding, address and route resolution, and multicast. A result is posted
 * as a pending event. conn/event.c later calls the matching cma_*_report(), under both
 * of the id's locks, which applies it and returns true if it has filled in an event.
 */
#ifndef CMA_ADDR_H
#define CMA_ADDR_H

#include "rdma_cm/core/core.h"

/**
 * struct cma_cache_key - the inputs of an IPv4 lookup
 * @net: the namespace, only to be compared; NULL if the result is not to be cached
 * @src: the source address, which may be the wildcard
 * @dst: the destination
 * @ifindex: the interface that the id is bound to, or 0
 * @routes: the namespace's count of routing changes, before the lookup
 * @links: ib_cm_link_changes(), likewise
 */
struct cma_cache_key {
	const struct net *net;
	__be32 src;
	__be32 dst;
	int ifindex;
	int routes;
	u32 links;
};

/* acquire.c */
int cma_acquire_by_src(struct cma_id *id);
int cma_acquire_port_by_src(struct cma_id *id, struct cma_device *dev, u32 port);
int cma_acquire_loopback(struct cma_id *id);
int cma_acquire_by_subnet(struct cma_id *id);
void cma_link_from_ib(struct cma_id *id);

/* bind.c */
int cma_bind(struct cma_id *id, const union cma_addr *src, const union cma_addr *dst);
void cma_unbind(struct cma_id *id);

/* cache.c */
void cma_cache_init(void);
void cma_cache_make_key(struct cma_id *id, struct cma_cache_key *key);
bool cma_cache_find(const struct cma_cache_key *key, union cma_addr *src,
		    struct rdma_dev_addr *link);
void cma_cache_add(const struct cma_cache_key *key, const union cma_addr *src,
		   const struct rdma_dev_addr *link);

/* resolve.c */
int cma_resolve_addr(struct cma_id *id, const struct sockaddr *src,
		     const union cma_addr *dst, unsigned long timeout_ms);
bool cma_resolve_report(struct cma_id *id, struct rdma_cm_event *event);
void cma_resolve_cancel(struct cma_id *id);

/* sa_query.c */
extern struct ib_sa_client cma_sa_client;
int cma_sa_start(struct cma_id *id, size_t size,
		 int (*send)(struct cma_sa_query *query, void *context, const void *arg),
		 const void *arg);
struct cma_sa_query *cma_sa_claim(void *context);
void cma_sa_complete(struct cma_sa_query *query, enum cma_pending kind);
void cma_sa_cancel(struct cma_id *id);

/* service.c */
bool cma_service_report(struct cma_id *id, struct rdma_cm_event *event);

/* netevent.c */
int cma_netevents_init(void);
void cma_netevents_exit(void);
void cma_neighbour_watch(struct cma_id *id);
void cma_neighbour_unwatch(struct cma_id *id);

/* route.c */
int cma_route_by_sa(struct cma_id *id, unsigned long timeout_ms);
int cma_route_by_netdev(struct cma_id *id, unsigned long timeout_ms);
bool cma_route_report(struct cma_id *id, struct rdma_cm_event *event);

/* multicast.c */
int cma_join_by_sa(struct cma_id *id, struct cma_group *group);
int cma_join_by_netdev(struct cma_id *id, struct cma_group *group);
bool cma_group_report(struct cma_id *id, struct rdma_cm_event *event);
void cma_group_reported(struct cma_id *id, struct rdma_cm_event *event);
void cma_groups_leave(struct cma_id *id);

#endif
