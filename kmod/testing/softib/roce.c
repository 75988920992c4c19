// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A RoCE port and its network interface. Like an adapter, the port takes its frames
 * before the IP stack sees them, and keeps those for its own MAC address off the wire.
 */
#include <linux/etherdevice.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <linux/slab.h>

#include "softib.h"

/* Sends are posted with interrupts off, and an interface cannot be called like that. */
static struct sk_buff_head sib_frames;

static void sib_frames_transmit(struct work_struct *work)
{
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&sib_frames)))
		dev_queue_xmit(skb);
}

static DECLARE_WORK(sib_transmitter, sib_frames_transmit);

/* @packet comes from @port. */
void sib_roce_output(struct sib_port *port, struct sib_packet *packet)
{
	struct sk_buff *skb;

	lockdep_assert_held(&sib_lock);

	if (!port || !port->netdev) {
		sib_count(SIB_NO_ROUTE, 1);
		return;
	}
	if (ether_addr_equal(packet->dmac, packet->smac)) {
		sib_port_receive(port, packet);
		return;
	}
	if (packet->network == RDMA_NETWORK_IPV6) {
		sib_count(SIB_NO_ROUTE, 1);
		return;
	}

	skb = sib_frame_encode(packet, port->netdev);
	if (!skb) {
		sib_count(SIB_NO_BUFFER, 1);
		return;
	}
	skb_queue_tail(&sib_frames, skb);
	queue_work(sib_wq, &sib_transmitter);
}

static rx_handler_result_t sib_roce_input(struct sk_buff **frame)
{
	struct sib_port *port = rcu_dereference((*frame)->dev->rx_handler_data);
	enum rdma_network_type network = sib_frame_network(*frame);
	struct sib_packet *packet = NULL;
	struct sk_buff *skb = *frame;
	unsigned long flags;

	if (network == RDMA_NETWORK_IB || skb->pkt_type != PACKET_HOST || skb_vlan_tag_present(skb))
		return RX_HANDLER_PASS;

	skb = skb_share_check(skb, GFP_ATOMIC);
	if (skb && !skb_linearize(skb))
		packet = sib_frame_decode(skb, network);
	consume_skb(skb);

	spin_lock_irqsave(&sib_lock, flags);
	if (!packet)
		sib_count(SIB_BAD_FRAMES, 1);
	else if (!port->up)
		sib_count(SIB_NO_ROUTE, 1);
	else
		sib_port_receive(port, packet);
	spin_unlock_irqrestore(&sib_lock, flags);
	kfree(packet);
	return RX_HANDLER_CONSUMED;
}

static bool sib_link_up(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev);
}

static int sib_roce_claim(struct sib_port *port, struct net_device *netdev)
{
	int ret;

	if (!netdev)
		return -ENODEV;
	if (netdev->type != ARPHRD_ETHER || is_vlan_dev(netdev))
		return -EPFNOSUPPORT;

	/* If the second step fails, the caller frees the device, which undoes the first. */
	ret = ib_device_set_netdev(&port->dev->ib, netdev, port->num) ?:
	      netdev_rx_handler_register(netdev, sib_roce_input, port);
	if (ret)
		return ret;

	spin_lock_irq(&sib_lock);
	port->netdev = netdev;
	port->up = sib_link_up(netdev);
	spin_unlock_irq(&sib_lock);
	return 0;
}

int sib_roce_attach(struct sib_port *port, const char *name)
{
	int ret;

	rtnl_lock();
	ret = sib_roce_claim(port, __dev_get_by_name(&init_net, name));
	rtnl_unlock();
	return ret;
}

static void sib_roce_release(struct sib_port *port)
{
	ASSERT_RTNL();

	if (!port->netdev)
		return;
	netdev_rx_handler_unregister(port->netdev);
	spin_lock_irq(&sib_lock);
	port->netdev = NULL;
	spin_unlock_irq(&sib_lock);
	flush_work(&sib_transmitter);
}

/* Returns once what the port has sent is with the interface. */
void sib_roce_detach(struct sib_port *port)
{
	rtnl_lock();
	sib_roce_release(port);
	rtnl_unlock();
}

static int sib_on_netdev(struct notifier_block *block, unsigned long event, void *data)
{
	struct net_device *netdev = netdev_notifier_info_to_dev(data);
	struct sib_port *port;

	if (rcu_access_pointer(netdev->rx_handler) != sib_roce_input)
		return NOTIFY_DONE;

	port = rtnl_dereference(netdev->rx_handler_data);
	if (event == NETDEV_UP || event == NETDEV_DOWN || event == NETDEV_CHANGE)
		sib_port_set_up(port, sib_link_up(netdev));
	if (event == NETDEV_UNREGISTER) {
		sib_roce_release(port);
		ib_device_set_netdev(&port->dev->ib, NULL, port->num);
	}
	return NOTIFY_OK;
}

static struct notifier_block sib_netdev_block = { .notifier_call = sib_on_netdev };

int sib_roce_init(void)
{
	skb_queue_head_init(&sib_frames);
	return register_netdevice_notifier(&sib_netdev_block);
}

void sib_roce_exit(void)
{
	unregister_netdevice_notifier(&sib_netdev_block);
}
