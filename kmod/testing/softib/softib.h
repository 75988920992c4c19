/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A software InfiniBand fabric: devices on one switch, with a subnet
 * administrator (SA), and RoCE devices on network interfaces.
 * docs/guests.md is its manual.
 *
 * One spinlock, sib_lock, guards all that a packet touches, so a send is
 * delivered within the call that posts it. Consumers are never called under
 * that lock. Two mutexes, each private to a file, come before it: device.c's
 * keeps a device from going during a command, and qp.c's a QP during an event.
 * So does the RTNL.
 */
#ifndef HAWSER_SOFTIB_H
#define HAWSER_SOFTIB_H

#include <rdma/ib_mad.h>
#include <rdma/ib_sa.h>
#include <rdma/ib_verbs.h>

#include "compat/provider.h"
#include "habit.h"

#define SIB_MAX_DEVICES		64
#define SIB_MAX_PORTS		4
#define SIB_MAX_PKEYS		16
#define SIB_MAX_GROUPS		128
#define SIB_MAX_QUEUE		BIT(16)
#define SIB_MAX_SGE		8
#define SIB_MAX_RD_ATOMIC	16
#define SIB_MAX_DELAY_MS	60000
#define SIB_NAME_SIZE		32

#define SIB_PORT_BITS		4
#define SIB_SA_LID		1
#define SIB_FIRST_MLID		0xc000
#define SIB_GSI_QPN		1
#define SIB_PKEY_FULL		0x8000
#define SIB_GRH_VERSION		6

/* Every link is alike. Times are 4.096 us * 2^n. */
#define SIB_MTU			IB_MTU_2048
#define SIB_RATE		IB_RATE_10_GBPS
#define SIB_PACKET_LIFETIME	12
#define SIB_ACK_DELAY		12

/* The attribute ids of the CM's messages, less that of the first. */
#define SIB_CM_FIRST		0x10
enum sib_cm_kind {
	SIB_CM_REQ,
	SIB_CM_MRA,
	SIB_CM_REJ,
	SIB_CM_REP,
	SIB_CM_RTU,
	SIB_CM_DREQ,
	SIB_CM_DREP,
	SIB_CM_SIDR_REQ,
	SIB_CM_SIDR_REP,
	SIB_CM_LAP,
	SIB_CM_APR,
	SIB_CM_KINDS
};

/**
 * struct sib_port - a port of a device
 * @dev: the device; constant
 * @num: from 1; constant
 * @index: among all the ports that the switch can have; constant
 * @lid: constant; a RoCE port has one only so that its packets can name it
 * @gid: constant
 * @up: under sib_lock, like all that follows
 * @capabilities: a set of &enum ib_port_capability_mask_bits
 * @pkeys: the partition table, with 0 for a free entry
 * @gsi: its QP 1, or NULL
 * @netdev: a RoCE port's interface, while both exist; a change takes the RTNL too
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
	struct net_device *netdev;
};

/**
 * struct sib_device - a channel adapter
 * @ib: ib_core's part
 * @name: what commands call it; constant
 * @slot: its place on the switch; constant
 * @roce: its link layer is Ethernet; constant
 * @habits: a set of &enum sib_habit; constant
 * @settled: neither being added nor being removed; under device.c's mutex
 * @dead: it refuses all work; under sib_lock, like the four that follow
 * @ahs: how many address handles it has
 * @own_ids: the id mappings, by the CM's id
 * @wire_ids: the same, by the id on the wire
 * @next_wire_id: for the next mapping
 * @ports: as many as ib.phys_port_cnt
 */
struct sib_device {
	struct ib_device ib;
	char name[SIB_NAME_SIZE];
	unsigned int slot;
	bool roce;
	u32 habits;
	bool settled;
	bool dead;
	int ahs;
	struct xarray own_ids;
	struct xarray wire_ids;
	u32 next_wire_id;
	struct sib_port ports[SIB_MAX_PORTS];
};

/**
 * struct sib_work - a work request, which becomes its own completion
 * @item: in sib_qp.receives or among the late sends, then in sib_cq.completions; under sib_lock
 * @wc: the completion; likewise
 * @packet: what a send has yet to send; likewise
 * @ah: a send's address handle, only ever compared; constant
 * @signaled: a send is to complete even if it succeeds; constant
 * @sge_count: the number of @sges; constant
 * @sges: a receive's buffers; constant
 */
struct sib_work {
	struct list_head item;
	struct ib_wc wc;
	struct sib_packet *packet;
	const struct ib_ah *ah;
	bool signaled;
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
 * @slid: from which port; constant, like all that follows but for mapped ids in @data
 * @dlid: to which port or group
 * @pkey: its partition
 * @sl: its service level
 * @global: whether it has a @header
 * @src_qp: from which QP
 * @dest_qp: to which QP
 * @qkey: what that QP must have
 * @network: RDMA_NETWORK_IB, or the kind of RoCE, which has the next three
 * @smac: from which interface
 * @dmac: to which
 * @udp_port: the source port
 * @header: the global route header, or the IP header in its place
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
	enum rdma_network_type network;
	u8 smac[ETH_ALEN];
	u8 dmac[ETH_ALEN];
	u16 udp_port;
	union rdma_network_hdr header;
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
	SIB_BAD_FRAMES,
	SIB_REFUSED,
	SIB_AHS,
	SIB_AHS_MADE,
	SIB_AHS_ATOMIC,
	SIB_AHS_RECEIVING,
	SIB_AHS_REFUSED,
	SIB_MAPPINGS,
	SIB_UNMAPPED,
	SIB_WAITS,
	SIB_WAITING,
	SIB_COUNTERS
};

#define to_sib(kind, object) container_of(object, struct sib_##kind, ib)

static inline struct sib_port *sib_port(struct ib_device *device, u32 num)
{
	return &to_sib(device, device)->ports[num - 1];
}

static inline bool sib_has(const struct sib_device *dev, enum sib_habit habit)
{
	return dev->habits & BIT(habit);
}

/* The addresses of a work request's buffers are pointers. */
static inline void *sib_buffer(const struct ib_sge *sge)
{
	return (void *)(uintptr_t)sge->addr;
}

static inline u64 sib_total_length(const struct ib_sge *sges, int count)
{
	u64 length = 0;

	while (count--)
		length += sges[count].length;
	return length;
}

/* Two limited members of a partition cannot talk to each other. */
static inline bool sib_pkeys_match(u16 a, u16 b)
{
	return (a & ~SIB_PKEY_FULL) && !((a ^ b) & ~SIB_PKEY_FULL) && ((a | b) & SIB_PKEY_FULL);
}

/* fabric.c */
extern spinlock_t sib_lock;
extern struct workqueue_struct *sib_wq;
extern struct sib_device *sib_slots[SIB_MAX_DEVICES];
extern struct xarray sib_qps;
struct sib_port *sib_port_by_lid(u16 lid);
struct sib_port *sib_port_by_gid(const union ib_gid *gid);
int sib_port_match_pkey(const struct sib_port *port, u16 pkey);
struct sib_qp *sib_qp_find(struct sib_device *dev, u32 qpn);
struct sib_packet *sib_packet_alloc(u32 length);
int sib_cm_kind(const struct sib_packet *packet);

/* control.c */
extern const struct file_operations sib_control_fops;

/* inject.c */
extern const struct file_operations sib_inject_fops;

/* device.c */
extern struct device *sib_parent;
int sib_device_add(const char *name, u32 ports, const char *netdev, u32 habits);
int sib_device_remove(const char *name);
void sib_devices_remove(void);
struct sib_device *sib_device_hold(const char *name);
void sib_device_release(void);

/* port.c */
extern const struct ib_device_ops sib_port_ops;
void sib_port_set_up(struct sib_port *port, bool up);
void sib_port_set_pkeys(struct sib_port *port, const u16 pkeys[SIB_MAX_PKEYS]);
void sib_port_announce(struct sib_port *port, enum ib_event_type type);
void sib_port_events_wait(void);

/* verbs.c */
extern const struct ib_device_ops sib_verbs_ops;

/* ah.c */
extern const struct ib_device_ops sib_ah_ops;
bool sib_address_valid(struct ib_device *device, const struct rdma_ah_attr *attr);

/* cq.c */
extern const struct ib_device_ops sib_cq_ops;
void sib_cq_complete(struct ib_cq *cq, struct sib_work *work, enum ib_wc_status status);
void sib_cq_forget(struct ib_cq *cq, const struct ib_qp *qp);

/* qp.c */
extern const struct ib_device_ops sib_qp_ops;
void sib_qp_fail(struct sib_qp *qp);
int sib_qp_migrate(struct sib_device *dev, u32 qpn);

/* datagram.c */
extern const struct ib_device_ops sib_datagram_ops;
struct sib_work *sib_work_alloc(struct sib_qp *qp, u64 wr_id, enum ib_wc_opcode opcode,
				int sge_count);
void sib_port_receive(struct sib_port *port, struct sib_packet *packet);
void sib_receives_flush(struct sib_qp *qp);

/* send.c */
extern const struct ib_device_ops sib_send_ops;
void sib_sends_flush(struct sib_qp *qp);
bool sib_sends_use(const struct ib_ah *ah);

/* habit.c */
int sib_habits_parse(char * const *names, bool roce, u32 *habits);
void sib_habits_report(const struct sib_device *dev, const struct sib_packet *packet,
		       struct ib_wc *wc, union rdma_network_hdr *header);

/* mapping.c */
bool sib_mapping_out(struct sib_device *dev, struct sib_packet *packet);
bool sib_mapping_in(struct sib_device *dev, struct sib_packet *packet);
void sib_mappings_drop(struct sib_device *dev);

/* roce.c */
int sib_roce_attach(struct sib_port *port, const char *name);
void sib_roce_detach(struct sib_port *port);
void sib_roce_output(struct sib_port *port, struct sib_packet *packet);
int sib_roce_init(void);
void sib_roce_exit(void);

/* frame.c */
u32 sib_frame_length(const struct sib_packet *packet);
void sib_frame_address(struct sib_packet *packet, enum rdma_network_type network);
struct sk_buff *sib_frame_encode(const struct sib_packet *packet, struct net_device *netdev);
enum rdma_network_type sib_frame_network(const struct sk_buff *skb);
struct sib_packet *sib_frame_decode(const struct sk_buff *skb, enum rdma_network_type network);

/* switch.c */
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
void sib_group_deliver(struct sib_packet *packet);

/* report.c */
void sib_count(enum sib_counter counter, long change);
void sib_report_message(unsigned int kind, const struct sib_packet *packet);
void sib_report_completion(const struct ib_wc *wc, const union rdma_network_hdr *header);
void sib_report_init(struct dentry *dir);

#endif
