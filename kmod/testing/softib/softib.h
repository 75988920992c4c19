/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A software InfiniBand fabric: devices on one switch, with a subnet
 * administrator (SA). docs/software-device.md is its manual.
 *
 * One spinlock, sib_lock, guards all that a packet touches, so a send is
 * delivered within the call that posts it. Consumers are never called under
 * that lock. Two mutexes, each private to a file, come before it: device.c's
 * keeps a device from going during a command, and qp.c's a QP during an event.
 */
#ifndef HAWSER_SOFTIB_H
#define HAWSER_SOFTIB_H

#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_verbs.h>

#include "compat/provider.h"

#define SIB_MAX_DEVICES		64
#define SIB_MAX_PORTS		4
#define SIB_MAX_PKEYS		16
#define SIB_MAX_GROUPS		128
#define SIB_MAX_QUEUE		BIT(16)
#define SIB_MAX_SGE		8
#define SIB_MAX_RD_ATOMIC	16
#define SIB_MAX_DELAY_MS	60000
#define SIB_NAME_SIZE		32

#define SIB_SA_LID		1
#define SIB_FIRST_MLID		0xc000
#define SIB_GSI_QPN		1
#define SIB_PKEY_FULL		0x8000

/* Every link is alike. Times are 4.096 us * 2^n. */
#define SIB_MTU			IB_MTU_2048
#define SIB_RATE		IB_RATE_10_GBPS
#define SIB_PACKET_LIFETIME	12
#define SIB_ACK_DELAY		12

/* The attribute ids of the CM's messages. */
#define SIB_CM_FIRST		0x10
#define SIB_CM_KINDS		11

/**
 * struct sib_port - a port of a device
 * @dev: the device; constant
 * @num: from 1; constant
 * @index: among all the ports that the switch can have; constant
 * @lid: constant
 * @gid: constant
 * @up: under sib_lock, like all that follows
 * @capabilities: a set of &enum ib_port_capability_mask_bits
 * @pkeys: the partition table, with 0 for a free entry
 * @gsi: its QP 1, or NULL
 */
struct sib_port {
	struct sib_device *dev;
	u32 num;
	unsigned int index;
	u16 lid;
	union ib_gid gid;
	bool up;
	u32 capabilities;
	u16 pkeys[SIB_MAX_PKEYS];
	struct sib_qp *gsi;
};

/**
 * struct sib_device - a channel adapter
 * @ib: ib_core's part
 * @name: what commands call it; constant
 * @slot: its place on the switch; constant
 * @settled: neither being added nor being removed; under device.c's mutex
 * @ports: as many as ib.phys_port_cnt
 */
struct sib_device {
	struct ib_device ib;
	char name[SIB_NAME_SIZE];
	unsigned int slot;
	bool settled;
	struct sib_port ports[SIB_MAX_PORTS];
};

/**
 * struct sib_work - a work request, which becomes its own completion
 * @item: in sib_qp.receives, then in sib_cq.completions; under sib_lock
 * @wc: the completion; likewise
 * @sge_count: the number of @sges; constant
 * @sges: a receive's buffers; constant
 */
struct sib_work {
	struct list_head item;
	struct ib_wc wc;
	int sge_count;
	struct ib_sge sges[];
};

/**
 * struct sib_cq - a completion queue
 * @ib: ib_core's part
 * @completions: oldest first; under sib_lock
 * @armed: the next completion calls the handler; likewise
 * @interrupt: makes that call
 */
struct sib_cq {
	struct ib_cq ib;
	struct list_head completions;
	bool armed;
	struct work_struct interrupt;
};

/**
 * struct sib_qp - a queue pair
 * @ib: ib_core's part
 * @init: how it was created; constant
 * @attr: its state; under sib_lock, like all that follows
 * @receives: posted and not yet used, oldest first
 * @receive_count: how many those are
 */
struct sib_qp {
	struct ib_qp ib;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	struct list_head receives;
	unsigned int receive_count;
};

/**
 * struct sib_ah - an address handle
 * @ib: ib_core's part
 * @attr: constant
 */
struct sib_ah {
	struct ib_ah ib;
	struct rdma_ah_attr attr;
};

/**
 * struct sib_packet - a datagram. It points at nothing, so it can outlive its ends.
 * @item: in the switch's list of delayed packets; under sib_lock
 * @due: when it leaves that list, in jiffies; likewise
 * @slid: from which port; constant, like all that follows
 * @dlid: to which port or group
 * @pkey: its partition
 * @sl: its service level
 * @global: whether it has a @grh
 * @src_qp: from which QP
 * @dest_qp: to which QP
 * @qkey: what that QP must have
 * @grh: the global route header
 * @length: of @data
 * @data: the payload
 */
struct sib_packet {
	struct list_head item;
	unsigned long due;
	u16 slid;
	u16 dlid;
	u16 pkey;
	u8 sl;
	bool global;
	u32 src_qp;
	u32 dest_qp;
	u32 qkey;
	struct ib_grh grh;
	u32 length;
	u8 data[] __aligned(8);
};

/**
 * struct sib_impairment - what the switch does to packets between ports
 * @seed: decides the fate of each
 * @drop: the percentage that is lost
 * @duplicate: the percentage that arrives twice
 * @delay: the percentage that is late
 * @max_delay_ms: by how much at most
 */
struct sib_impairment {
	u32 seed;
	u32 drop;
	u32 duplicate;
	u32 delay;
	u32 max_delay_ms;
};

enum sib_sa_mode { SIB_SA_ANSWER, SIB_SA_FAIL, SIB_SA_SILENT };

/* The SA's own codes, as a MAD's status has them. */
enum sib_sa_status {
	SIB_SA_NO_RESOURCES	= 0x0100,
	SIB_SA_INVALID		= 0x0200,
	SIB_SA_NO_RECORDS	= 0x0300,
	SIB_SA_INVALID_GID	= 0x0500,
	SIB_SA_INCOMPLETE	= 0x0600,
};

enum sib_counter {
	SIB_SENT,
	SIB_DELIVERED,
	SIB_IN_FLIGHT,
	SIB_DROPPED,
	SIB_DUPLICATED,
	SIB_DELAYED,
	SIB_NO_ROUTE,
	SIB_BAD_PKEY,
	SIB_BAD_QKEY,
	SIB_NO_QP,
	SIB_NO_BUFFER,
	SIB_SA_REQUESTS,
	SIB_SA_PATH_QUERIES,
	SIB_SA_REFUSALS,
	SIB_SA_GROUPS,
	SIB_SA_MEMBERS,
	SIB_COUNTERS
};

#define to_sib(kind, object) container_of(object, struct sib_##kind, ib)

static inline struct sib_port *sib_port(struct ib_device *device, u32 num)
{
	return &to_sib(device, device)->ports[num - 1];
}

/* Two limited members of a partition cannot talk to each other. */
static inline bool sib_pkeys_match(u16 a, u16 b)
{
	return (a & ~SIB_PKEY_FULL) && !((a ^ b) & ~SIB_PKEY_FULL) && ((a | b) & SIB_PKEY_FULL);
}

/* main.c */
extern spinlock_t sib_lock;
extern struct workqueue_struct *sib_wq;
extern struct device *sib_parent;

/* control.c */
extern const struct file_operations sib_control_fops;

/* inject.c */
extern const struct file_operations sib_inject_fops;

/* device.c */
int sib_device_add(const char *name, u32 ports);
int sib_device_remove(const char *name);
void sib_devices_remove(void);
struct sib_device *sib_device_hold(const char *name);
void sib_device_release(void);
struct sib_port *sib_port_by_lid(u16 lid);
struct sib_port *sib_port_by_gid(const union ib_gid *gid);

/* port.c */
extern const struct ib_device_ops sib_port_ops;
void sib_port_set_up(struct sib_port *port, bool up);
void sib_port_set_pkeys(struct sib_port *port, const u16 pkeys[SIB_MAX_PKEYS]);
void sib_port_events_wait(void);
int sib_port_match_pkey(const struct sib_port *port, u16 pkey);

/* verbs.c */
extern const struct ib_device_ops sib_verbs_ops;
bool sib_address_valid(struct ib_device *device, const struct rdma_ah_attr *attr);

/* cq.c */
extern const struct ib_device_ops sib_cq_ops;
void sib_cq_complete(struct ib_cq *cq, struct sib_work *work, enum ib_wc_status status);
void sib_cq_forget(struct ib_cq *cq, const struct ib_qp *qp);

/* qp.c */
extern const struct ib_device_ops sib_qp_ops;
struct sib_qp *sib_qp_find(struct sib_device *dev, u32 qpn);
int sib_qp_migrate(struct sib_device *dev, u32 qpn);

/* datagram.c */
extern const struct ib_device_ops sib_datagram_ops;
void sib_port_receive(struct sib_port *port, const struct sib_packet *packet);
void sib_receives_flush(struct sib_qp *qp);

/* switch.c */
struct sib_packet *sib_packet_alloc(u32 length);
void sib_switch_send(struct sib_packet *packet);
void sib_switch_forward(struct sib_packet *packet, u32 delay_ms);
void sib_switch_impair(const struct sib_impairment *impairment);
void sib_switch_lose(unsigned int kind, u32 count);
void sib_switch_exit(void);

/* sa.c */
void sib_sa_receive(const struct sib_packet *packet);
void sib_sa_configure(enum sib_sa_mode mode, u32 delay_ms);

/* services.c */
int sib_service_add(struct sib_port *port, u32 id);
void sib_service_answer(struct sib_packet *answer, u32 delay_ms);

/* groups.c */
u16 sib_group_join(struct sib_port *port, ib_sa_comp_mask given, void *record);
u16 sib_group_leave(struct sib_port *port, ib_sa_comp_mask given, void *record);
void sib_groups_drop(struct sib_port *port);
void sib_group_deliver(const struct sib_packet *packet);

/* report.c */
void sib_count(enum sib_counter counter, long change);
void sib_report_message(unsigned int kind, const struct sib_packet *packet);
void sib_report_init(struct dentry *dir);

#endif
