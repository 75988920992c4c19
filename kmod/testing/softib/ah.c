// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles, and a count of the contexts in which they are made. */
#include <linux/delay.h>
#include <rdma/ib_cache.h>

#include "softib.h"

#define SIB_MAX_SL 15
#define SIB_MAX_ROCE_SL 7
#define SIB_FIRMWARE_US 100
#define SIB_SPINS_PER_READING 1000

bool sib_address_valid(struct ib_device *device, const struct rdma_ah_attr *attr)
{
	return rdma_is_port_valid(device, rdma_ah_get_port_num(attr)) &&
	       rdma_ah_get_sl(attr) <= SIB_MAX_SL;
}

/*
 * mdelay() pauses and reads the clock every few instructions. Both are very slow for an
 * emulator whose clock counts instructions.
 */
static void sib_spin(ktime_t end)
{
	int i;

	while (ktime_before(ktime_get(), end))
		for (i = 0; i < SIB_SPINS_PER_READING; i++)
			barrier();
}

/* A caller that may not sleep pays with a millisecond of its CPU. */
static void sib_ask_firmware(bool may_sleep)
{
	if (!may_sleep) {
		sib_spin(ktime_add_ms(ktime_get(), 1));
		return;
	}
	if (WARN_ONCE(irqs_disabled() || preempt_count(), "sleepable call in atomic context"))
		return;

	spin_lock_irq(&sib_lock);
	sib_count(SIB_WAITS, 1);
	sib_count(SIB_WAITING, 1);
	spin_unlock_irq(&sib_lock);

	fsleep(SIB_FIRMWARE_US);

	spin_lock_irq(&sib_lock);
	sib_count(SIB_WAITING, -1);
	spin_unlock_irq(&sib_lock);
}

static int sib_ah_check(struct sib_device *dev, const struct rdma_ah_attr *attr)
{
	enum ib_rate rate = rdma_ah_get_static_rate(attr);

	if (!sib_address_valid(&dev->ib, attr))
		return -EINVAL;
	if (sib_has(dev, SIB_STRICT_AH) &&
	    ((rate != IB_RATE_PORT_CURRENT && ib_rate_to_mbps(rate) < 0) ||
	     (dev->roce && rdma_ah_get_sl(attr) > SIB_MAX_ROCE_SL)))
		return -EINVAL;
	if (sib_has(dev, SIB_AH_NEEDS_GID))
		return rdma_read_gid_l2_fields(attr->grh.sgid_attr, NULL, NULL);
	return 0;
}

/* Whether this is the work item that hands a port's MADs to their agents. */
static bool sib_receiving(const struct sib_port *port)
{
	lockdep_assert_held(&sib_lock);
	return port->gsi && current_work() == &port->gsi->init.recv_cq->work;
}

static int sib_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init,
			 struct ib_udata *udata)
{
	bool may_sleep = init->flags & RDMA_CREATE_AH_SLEEPABLE;
	struct sib_device *dev = to_sib(device, ibah->device);
	struct sib_ah *ah = to_sib(ah, ibah);
	unsigned long flags;
	int ret;

	ret = sib_ah_check(dev, init->ah_attr);
	if (!ret && sib_has(dev, SIB_SLOW_CREATE_AH))
		sib_ask_firmware(may_sleep);

	spin_lock_irqsave(&sib_lock, flags);
	if (!ret && dev->ahs == dev->ib.attrs.max_ah)
		ret = -EAGAIN;
	if (ret) {
		sib_count(SIB_AHS_REFUSED, 1);
	} else {
		dev->ahs++;
		sib_count(SIB_AHS, 1);
		sib_count(SIB_AHS_MADE, 1);
		sib_count(SIB_AHS_ATOMIC, !may_sleep);
		sib_count(SIB_AHS_RECEIVING,
			  sib_receiving(sib_port(&dev->ib, rdma_ah_get_port_num(init->ah_attr))));
	}
	spin_unlock_irqrestore(&sib_lock, flags);

	ah->attr = *init->ah_attr;
	/* The reference is ib_core's, and a query must not hand it out. */
	ah->attr.grh.sgid_attr = NULL;
	return ret;
}

static int sib_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_sib(ah, ah)->attr;
	return 0;
}

static int sib_destroy_ah(struct ib_ah *ah, u32 how)
{
	struct sib_device *dev = to_sib(device, ah->device);
	unsigned long flags;

	if (sib_has(dev, SIB_SLOW_DESTROY_AH))
		sib_ask_firmware(how & RDMA_DESTROY_AH_SLEEPABLE);

	spin_lock_irqsave(&sib_lock, flags);
	WARN_ONCE(sib_sends_use(ah), "a send still needs this address handle");
	dev->ahs--;
	sib_count(SIB_AHS, -1);
	spin_unlock_irqrestore(&sib_lock, flags);
	return 0;
}

const struct ib_device_ops sib_ah_ops = {
	.create_ah = sib_create_ah,
	.create_user_ah = sib_create_ah,
	.query_ah = sib_query_ah,
	.destroy_ah = sib_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_ah, sib_ah, ib),
};
