// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The switch: forwarding by LID, and losing, repeating and delaying packets on request. */
#include <linux/prandom.h>
#include <linux/slab.h>

#include "softib.h"

/* Beyond this many delayed packets the switch is out of buffers. */
#define SIB_MAX_IN_FLIGHT 65536

/* All under sib_lock. */
static struct sib_impairment sib_impairment;
static struct rnd_state sib_dice;
static u32 sib_to_lose[SIB_CM_KINDS];
static LIST_HEAD(sib_delayed); /* soonest first */
static unsigned int sib_delayed_count;

static void sib_switch_tick(struct work_struct *work);
static DECLARE_DELAYED_WORK(sib_timer, sib_switch_tick);

static void sib_switch_deliver(struct sib_packet *packet)
{
	struct sib_port *port = sib_port_by_lid(packet->dlid);

	if (packet->network != RDMA_NETWORK_IB)
		sib_roce_output(sib_port_by_lid(packet->slid), packet);
	else if (port)
		sib_port_receive(port, packet);
	else if (packet->dlid == SIB_SA_LID)
		sib_sa_receive(packet);
	else
		sib_group_deliver(packet);
	kfree(packet);
}

static void sib_switch_tick(struct work_struct *work)
{
	struct sib_packet *packet;
	unsigned long now;

	spin_lock_irq(&sib_lock);
	while ((packet = list_first_entry_or_null(&sib_delayed, struct sib_packet, item))) {
		now = jiffies;
		if (time_before(now, packet->due)) {
			mod_delayed_work(sib_wq, &sib_timer, packet->due - now);
			break;
		}
		list_del(&packet->item);
		sib_delayed_count--;
		sib_count(SIB_IN_FLIGHT, -1);
		sib_switch_deliver(packet);
	}
	spin_unlock_irq(&sib_lock);
}

/* Takes over @packet, and does it no harm. */
void sib_switch_forward(struct sib_packet *packet, u32 delay_ms)
{
	unsigned long delay = msecs_to_jiffies(delay_ms);
	struct sib_packet *earlier;

	lockdep_assert_held(&sib_lock);

	if (!delay) {
		sib_switch_deliver(packet);
		return;
	}
	if (sib_delayed_count == SIB_MAX_IN_FLIGHT) {
		sib_count(SIB_NO_BUFFER, 1);
		kfree(packet);
		return;
	}

	packet->due = jiffies + delay;
	list_for_each_entry_reverse(earlier, &sib_delayed, item)
		if (!time_after(earlier->due, packet->due))
			break;
	list_add(&packet->item, &earlier->item);
	sib_delayed_count++;
	sib_count(SIB_IN_FLIGHT, 1);
	if (list_is_first(&packet->item, &sib_delayed))
		mod_delayed_work(sib_wq, &sib_timer, delay);
}

static bool sib_chance(u32 percent)
{
	return prandom_u32_state(&sib_dice) % 100 < percent;
}

static u32 sib_draw_delay(void)
{
	u32 ms = prandom_u32_state(&sib_dice);

	return sib_chance(sib_impairment.delay) ? 1 + ms % sib_impairment.max_delay_ms : 0;
}

static void sib_switch_pass(struct sib_packet *packet, u32 delay_ms)
{
	sib_count(SIB_DELAYED, !!delay_ms);
	sib_switch_forward(packet, delay_ms);
}

/* Every packet uses as many draws, so the nth one's fate depends on the seed alone. */
static void sib_switch_gamble(struct sib_packet *packet, bool doomed)
{
	bool drop = sib_chance(sib_impairment.drop);
	bool duplicate = sib_chance(sib_impairment.duplicate);
	u32 delay_ms = sib_draw_delay();
	u32 copy_delay_ms = sib_draw_delay();
	struct sib_packet *copy = NULL;

	if (drop || doomed) {
		sib_count(SIB_DROPPED, 1);
		kfree(packet);
		return;
	}

	if (duplicate)
		copy = kmemdup(packet, struct_size(packet, data, packet->length),
			       GFP_ATOMIC | __GFP_NOWARN);
	sib_switch_pass(packet, delay_ms);
	if (copy) {
		sib_count(SIB_DUPLICATED, 1);
		sib_switch_pass(copy, copy_delay_ms);
	}
}

/* Records a CM message, and returns whether it is one of those to be lost. */
static bool sib_switch_inspect(const struct sib_packet *packet)
{
	int kind = sib_cm_kind(packet);

	if (kind < 0)
		return false;

	sib_report_message(kind, packet);
	if (!sib_to_lose[kind])
		return false;
	sib_to_lose[kind]--;
	return true;
}

/* Takes over a packet from a port. */
void sib_switch_send(struct sib_packet *packet)
{
	lockdep_assert_held(&sib_lock);

	sib_count(SIB_SENT, 1);
	if (!sib_port_by_lid(packet->slid)) {
		sib_count(SIB_NO_ROUTE, 1);
		kfree(packet);
	} else if (packet->dlid == SIB_SA_LID) {
		sib_switch_deliver(packet);
	} else {
		sib_switch_gamble(packet, sib_switch_inspect(packet));
	}
}

void sib_switch_impair(const struct sib_impairment *impairment)
{
	spin_lock_irq(&sib_lock);
	sib_impairment = *impairment;
	prandom_seed_state(&sib_dice, impairment->seed);
	spin_unlock_irq(&sib_lock);
}

void sib_switch_lose(unsigned int kind, u32 count)
{
	spin_lock_irq(&sib_lock);
	sib_to_lose[kind] = count;
	spin_unlock_irq(&sib_lock);
}

/* For unloading, when there are no ports left to send. */
void sib_switch_exit(void)
{
	struct sib_packet *packet, *next;

	cancel_delayed_work_sync(&sib_timer);
	list_for_each_entry_safe(packet, next, &sib_delayed, item)
		kfree(packet);
}
