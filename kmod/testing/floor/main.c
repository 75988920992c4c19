// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The least that a connection can cost: its five MADs, passed between two bare
 * agents of one RoCE port. There is no state, no timer and no worker, one
 * address handle serves all, and each answer leaves from the receive handler.
 *
 * Write "IPV4-ADDRESS COUNT WINDOW" to hawser_floor in debugfs, and then read
 * "CONNECTIONS MADS NANOSECONDS" from the same descriptor. Nothing is resent,
 * so after a loss the write lasts until a signal ends it, with a short count.
 */
#include <linux/debugfs.h>
#include <linux/etherdevice.h>
#include <linux/inet.h>
#include <linux/inetdevice.h>
#include <linux/module.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_mad.h>

/* A connection has up to two MADs in flight, and QP 1 has 512 receive slots. */
#define FLOOR_WINDOW_MAX 128
#define FLOOR_CLASS_VERSION 1
#define FLOOR_HOP_LIMIT 64

/* Management classes from the range that is left to vendors. */
enum floor_class { FLOOR_CLIENT = 0x0e, FLOOR_SERVER = 0x0f };

enum floor_step { FLOOR_REQ = 0x10, FLOOR_REP, FLOOR_RTU, FLOOR_DREQ, FLOOR_DREP };

/**
 * struct floor_run - one measurement; setting @count publishes the rest
 * @client: the agent that begins connections
 * @server: the agent that answers
 * @ah: the port's own address
 * @count: the connections to make
 * @unstarted: those yet to begin, or less than zero
 * @finished: those whose DREP has come
 * @sent: MADs
 * @done: completes with the last connection
 */
struct floor_run {
	struct ib_mad_agent *client;
	struct ib_mad_agent *server;
	struct ib_ah *ah;
	int count;
	atomic_t unstarted;
	atomic_t finished;
	atomic64_t sent;
	struct completion done;
};

static struct dentry *floor_file;

/* Held for a whole run, so that a removal waits for it. Covers client data. */
static DEFINE_MUTEX(floor_lock);
static struct ib_client floor_client;

static void floor_send(struct ib_mad_agent *from, enum floor_class to,
		       enum floor_step step)
{
	struct floor_run *run = from->context;
	struct ib_mad_send_buf *buf;
	struct ib_mad_hdr *hdr;

	buf = ib_create_send_mad(from, 1, 0, 0, IB_MGMT_MAD_HDR,
				 IB_MGMT_MAD_DATA, GFP_KERNEL,
				 IB_MGMT_BASE_VERSION);
	if (IS_ERR(buf))
		return;

	hdr = buf->mad;
	hdr->base_version = IB_MGMT_BASE_VERSION;
	hdr->mgmt_class = to;
	hdr->class_version = FLOOR_CLASS_VERSION;
	hdr->method = IB_MGMT_METHOD_SEND;
	hdr->attr_id = cpu_to_be16(step);
	buf->ah = run->ah;
	atomic64_inc(&run->sent);
	if (ib_post_send_mad(buf, NULL))
		ib_free_send_mad(buf);
}

static void floor_begin(struct ib_mad_agent *client)
{
	struct floor_run *run = client->context;

	if (atomic_dec_return(&run->unstarted) >= 0)
		floor_send(client, FLOOR_SERVER, FLOOR_REQ);
}

static void floor_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	ib_free_send_mad(wc->send_buf);
}

static void floor_receive(struct ib_mad_agent *agent,
			  struct ib_mad_send_buf *request,
			  struct ib_mad_recv_wc *wc)
{
	u16 step = be16_to_cpu(wc->recv_buf.mad->mad_hdr.attr_id);
	struct floor_run *run = agent->context;

	ib_free_recv_mad(wc);
	/* Pairs with floor_measure(). Anything earlier is a leftover. */
	if (!smp_load_acquire(&run->count))
		return;

	switch (step) {
	case FLOOR_REQ:
		floor_send(agent, FLOOR_CLIENT, FLOOR_REP);
		break;
	case FLOOR_REP:
		floor_send(agent, FLOOR_SERVER, FLOOR_RTU);
		floor_send(agent, FLOOR_SERVER, FLOOR_DREQ);
		break;
	case FLOOR_DREQ:
		floor_send(agent, FLOOR_CLIENT, FLOOR_DREP);
		break;
	case FLOOR_DREP:
		if (atomic_inc_return(&run->finished) == run->count)
			complete(&run->done);
		floor_begin(agent);
		break;
	}
}

static struct ib_mad_agent *floor_agent(struct floor_run *run,
					const struct ib_gid_attr *gid,
					enum floor_class class)
{
	struct ib_mad_reg_req filter = {
		.mgmt_class = class,
		.mgmt_class_version = FLOOR_CLASS_VERSION,
	};

	__set_bit(IB_MGMT_METHOD_SEND, filter.method_mask);
	return ib_register_mad_agent(gid->device, gid->port_num, IB_QPT_GSI,
				     &filter, 0, floor_sent, floor_receive,
				     run, 0);
}

/* Returns the nanoseconds that it took, or an error. */
static s64 floor_measure(struct floor_run *run, const struct ib_gid_attr *gid,
			 const u8 *mac, int count, int window)
{
	struct rdma_ah_attr attr = { .type = RDMA_AH_ATTR_TYPE_ROCE };
	union ib_gid own = gid->gid;
	s64 ret;

	rdma_ah_set_port_num(&attr, gid->port_num);
	rdma_ah_set_grh(&attr, &own, 0, gid->index, FLOOR_HOP_LIMIT, 0);
	ether_addr_copy(attr.roce.dmac, mac);

	run->client = floor_agent(run, gid, FLOOR_CLIENT);
	if (IS_ERR(run->client))
		return PTR_ERR(run->client);
	run->server = floor_agent(run, gid, FLOOR_SERVER);
	ret = PTR_ERR_OR_ZERO(run->server);
	if (ret)
		goto drop_client;
	run->ah = rdma_create_ah(run->client->qp->pd, &attr,
				 RDMA_CREATE_AH_SLEEPABLE);
	ret = PTR_ERR_OR_ZERO(run->ah);
	if (ret)
		goto drop_server;

	init_completion(&run->done);
	atomic_set(&run->unstarted, count);
	/* The agents are live already: let floor_receive() see all the above. */
	smp_store_release(&run->count, count);

	ret = ktime_get_ns();
	while (window--)
		floor_begin(run->client);
	wait_for_completion_interruptible(&run->done);
	ret = ktime_get_ns() - ret;
	atomic_set(&run->unstarted, 0);

drop_server:
	/* Each waits for the agent's sends and for its running handler. */
	ib_unregister_mad_agent(run->server);
drop_client:
	ib_unregister_mad_agent(run->client);
	if (!IS_ERR_OR_NULL(run->ah))
		rdma_destroy_ah(run->ah, RDMA_DESTROY_AH_SLEEPABLE);
	return ret;
}

static s64 floor_run_at(struct floor_run *run, __be32 address, int count,
			int window)
{
	struct net_device *netdev = ip_dev_find(&init_net, address);
	const struct ib_gid_attr *gid;
	struct ib_device *device;
	union ib_gid mapped;
	s64 ret = -ENODEV;

	lockdep_assert_held(&floor_lock);

	if (!netdev)
		return -EADDRNOTAVAIL;
	device = ib_device_get_by_netdev(netdev, RDMA_DRIVER_UNKNOWN);
	if (!device)
		goto put_netdev;
	if (!ib_get_client_data(device, &floor_client))
		goto put_device;

	ipv6_addr_set_v4mapped(address, (struct in6_addr *)&mapped);
	gid = rdma_find_gid(device, &mapped, IB_GID_TYPE_ROCE_UDP_ENCAP, netdev);
	if (!IS_ERR(gid)) {
		ret = floor_measure(run, gid, netdev->dev_addr, count, window);
		rdma_put_gid_attr(gid);
	}
put_device:
	ib_device_put(device);
put_netdev:
	dev_put(netdev);
	return ret;
}

static ssize_t floor_write(struct file *file, const char __user *from,
			   size_t size, loff_t *offset)
{
	char *text = simple_transaction_get(file, from, size);
	struct floor_run run = {};
	int count, window;
	const char *rest;
	__be32 address;
	s64 taken;

	if (IS_ERR(text))
		return PTR_ERR(text);
	if (!in4_pton(text, -1, (u8 *)&address, ' ', &rest) ||
	    sscanf(rest, "%9d %9d", &count, &window) != 2 || count < 1 ||
	    window < 1 || window > FLOOR_WINDOW_MAX)
		return -EINVAL;

	if (mutex_lock_interruptible(&floor_lock))
		return -EINTR;
	taken = floor_run_at(&run, address, count, window);
	mutex_unlock(&floor_lock);
	if (taken < 0)
		return taken;
	simple_transaction_set(file, scnprintf(text, SIMPLE_TRANSACTION_LIMIT,
					       "%d %lld %lld\n",
					       atomic_read(&run.finished),
					       atomic64_read(&run.sent), taken));
	return size;
}

static const struct file_operations floor_fops = {
	.owner = THIS_MODULE,
	.write = floor_write,
	.read = simple_transaction_read,
	.release = simple_transaction_release,
};

static int floor_add(struct ib_device *device)
{
	ib_set_client_data(device, &floor_client, device);
	return 0;
}

static void floor_remove(struct ib_device *device, void *data)
{
	mutex_lock(&floor_lock);
	ib_set_client_data(device, &floor_client, NULL);
	mutex_unlock(&floor_lock);
}

static struct ib_client floor_client = {
	.name = "hawser_floor",
	.add = floor_add,
	.remove = floor_remove,
};

static int __init floor_init(void)
{
	int ret = ib_register_client(&floor_client);

	if (ret)
		return ret;
	floor_file = debugfs_create_file("hawser_floor", 0600, NULL, NULL,
					 &floor_fops);
	return 0;
}
module_init(floor_init);

static void __exit floor_exit(void)
{
	debugfs_remove(floor_file);
	ib_unregister_client(&floor_client);
}
module_exit(floor_exit);

MODULE_DESCRIPTION("The cost of a connection's MADs without a connection manager");
MODULE_LICENSE("Dual BSD/GPL");
