// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Pacing. A peer's QP1 has a few hundred receive buffers, and a message that finds
 * none has to be resent. So only a window of messages to one peer may be unanswered.
 * Each takes a slot of the window, and the rest are queued here. Messages that get no
 * answer (RTU, DREP, REJ, MRA) are not paced.
 *
 * A flow is the messages of one kind, service and process. Each flow has its own
 * queue, and may always fill an equal share of the window, whatever the others hold.
 * So a message only waits for its own flow. It waits long only while that flow gets
 * answers. If those are slow, the peer's application may just take its time over each,
 * so the flow goes beyond its window, as far as the receive queue allows.
 *
 * Both sides work faster on a longer queue. So unless its size is set, a window gains
 * a credit, which is one more slot, with each fast answer, and loses one with each
 * slow one.
 */
#include <linux/slab.h>

#include "ib_cm/core/peer.h"
#include "sm.h"

/* With the default window, this gives each class half of Linux's receive queue. */
#define CM_CREDITS_MAX 192

/*
 * An answer within this time is fast. Replies get less: Linux is slow to answer
 * DREQs, and a window that grew on 100 ms answers would queue so many there that they
 * would be resent.
 */
#define CM_FAST_REQUEST_MS CM_SLOT_MS
#define CM_FAST_REPLY_MS (CM_SLOT_MS / 2)

/* How long a message may be queued in a flow that gets no fast answers. */
#define CM_QUEUE_MS 500

/*
 * While a flow gets answers, however slow, overdue messages leave only until it has
 * this many unanswered. More could overrun Linux's receive queue.
 */
#define CM_UNANSWERED_MAX 512

/* A flow's overdue messages leave a window at a time, with this pause. */
#define CM_OVERDUE_PAUSE_MS 4

/* The early resends that a large flow earns with each answer. */
#define CM_RESENDS_EARNED 2

/* A port with more pending requests than this is in a storm, where so few make a flow large. */
#define CM_STORM_PENDING 256
#define CM_STORM_SMALL_MAX 4U

/* The bound on cm_flow.balance, so that only recent slots count. */
#define CM_BALANCE_MAX 16

struct cm_flow_key {
	u64 service;
	pid_t process;
	enum cm_kind kind;
};

/**
 * struct cm_flow - unanswered messages that may wait for each other; under cm_peer.lock
 * @node: in cm_peer.flows
 * @peer: counted; constant
 * @window: the one of @peer that it has a share of; constant
 * @key: what its messages have in common; constant
 * @users: its messages, and @work while @scheduled
 * @queue: the ids whose message waits, oldest first; counted
 * @queued: the length of @queue
 * @work: sends from @queue
 * @scheduled: @work is queued or running
 * @used: the slots that it has
 * @balance: its recent slots that ended in an answer, less those that ran out
 * @moved: when an answer last left @balance above zero
 * @answered: when the last answer came, or else the flow began
 * @response: how long its messages take to be answered
 * @early_since: when the count in @early began
 * @early: the early resends since then
 * @large: it has had a queue, or more messages than cm_flow_small_max()
 * @earned: the early resends that it may still make, if @large
 * @arrived: when the message that was last answered had been sent
 * @probed: when it last made an early resend only to test the peer
 */
struct cm_flow {
	struct rb_node node;
	struct cm_peer *peer;
	struct cm_window *window;
	struct cm_flow_key key;
	unsigned int users;
	struct list_head queue;
	unsigned int queued;
	struct delayed_work work;
	bool scheduled;
	unsigned int used;
	int balance;
	ktime_t moved;
	ktime_t answered;
	struct cm_response_time response;
	ktime_t early_since;
	unsigned int early;
	bool large;
	unsigned int earned;
	ktime_t arrived;
	ktime_t probed;
};

#define to_flow(rb) rb_entry(rb, struct cm_flow, node)

static int cm_flow_cmp(const void *key, const struct rb_node *node)
{
	const struct cm_flow_key *a = key, *b = &to_flow(node)->key;

	return cm_order(a->service, b->service) ?: cm_order(a->process, b->process) ?:
	       cm_order(a->kind, b->kind);
}

static bool cm_flow_less(struct rb_node *a, const struct rb_node *b)
{
	return cm_flow_cmp(&to_flow(a)->key, b) < 0;
}

static void cm_flow_work(struct work_struct *work);

/* Returns the flow of the id's last MAD with one more user, or NULL if out of memory. */
static struct cm_flow *cm_flow_get(struct cm_peer *peer, struct cm_id *id)
{
	struct cm_flow_key key = {
		be64_to_cpu(id->pub.service_id), id->creator, cm_wire_kind(&id->last_mad)
	};
	struct cm_flow *flow;

	lockdep_assert_held(&peer->lock);

	flow = rb_entry_safe(rb_find(&key, &peer->flows, cm_flow_cmp), struct cm_flow, node);
	if (!flow) {
		flow = fallible_alloc(kzalloc(sizeof(*flow), GFP_NOWAIT | __GFP_NOWARN));
		if (!flow)
			return NULL;
		refcount_inc(&peer->refs);
		flow->peer = peer;
		flow->window = cm_is_request(key.kind) ? &peer->requests : &peer->replies;
		flow->window->flows++;
		flow->key = key;
		flow->answered = ktime_get();
		INIT_LIST_HEAD(&flow->queue);
		INIT_DELAYED_WORK(&flow->work, cm_flow_work);
		rb_add(&flow->node, &peer->flows, cm_flow_less);
	}
	flow->users++;
	return flow;
}

static void cm_flow_put(struct cm_flow *flow)
{
	struct cm_peer *peer = flow->peer;
	unsigned long flags;
	bool last;

	spin_lock_irqsave(&peer->lock, flags);
	last = !--flow->users;
	if (last) {
		rb_erase(&flow->node, &peer->flows);
		flow->window->flows--;
	}
	spin_unlock_irqrestore(&peer->lock, flags);

	if (last) {
		kfree(flow);
		cm_peer_put(peer);
	}
}

static unsigned int cm_flow_share(const struct cm_flow *flow, unsigned int whole)
{
	return max(whole / flow->window->flows, 1U);
}

static bool cm_flow_has_room(const struct cm_flow *flow, const struct cm_id *id)
{
	unsigned int size = cm_window_size(id, flow->window->credits);

	return flow->window->used < size || flow->used < cm_flow_share(flow, size);
}

static unsigned int cm_flow_unanswered(const struct cm_flow *flow)
{
	return flow->users - flow->scheduled - flow->queued;
}

/* While a message is queued, @since and @end are not written, and need no lock of the id's. */
static bool cm_flow_overdue(const struct cm_flow *flow, const struct cm_id *id)
{
	bool full = cm_flow_unanswered(flow) >= CM_UNANSWERED_MAX;
	ktime_t progress = full ? flow->answered : flow->moved;
	ktime_t deadline = ktime_add_ms(max(id->resend.since, progress), CM_QUEUE_MS);

	if (!id->resend.has_deadline)
		deadline = min(deadline, id->resend.end);
	return ktime_after(ktime_get(), deadline);
}

/* The id whose message may leave now, or NULL. */
static struct cm_id *cm_flow_next(struct cm_flow *flow)
{
	struct cm_id *id = list_first_entry_or_null(&flow->queue, struct cm_id, resend.pace_item);

	lockdep_assert_held(&flow->peer->lock);

	return id && (cm_flow_has_room(flow, id) || cm_flow_overdue(flow, id)) ? id : NULL;
}

/*
 * Start the flow's work item if a message may leave. A flow with a queue always holds
 * a slot, and the end of each slot calls this, so overdue messages need no timer.
 */
static void cm_flow_kick(struct cm_flow *flow)
{
	if (flow->scheduled || !cm_flow_next(flow))
		return;
	flow->scheduled = true;
	flow->users++;
	queue_delayed_work(cm_timer_wq, &flow->work, 0);
}

/* Move the id's message between the queue, a slot and neither. */
static void cm_pace_move(struct cm_id *id, enum cm_pace pace)
{
	struct cm_resend *resend = &id->resend;
	struct cm_flow *flow = resend->flow;
	int slots = (pace == CM_PACE_SLOT) - (resend->pace == CM_PACE_SLOT);

	lockdep_assert_held(&id->lock);
	lockdep_assert_held(&flow->peer->lock);

	if (resend->pace == CM_PACE_QUEUED) {
		list_del(&resend->pace_item);
		flow->queued--;
		cm_id_unref_held(id);
	}
	if (pace == CM_PACE_QUEUED) {
		cm_id_ref(id);
		list_add_tail(&resend->pace_item, &flow->queue);
		flow->queued++;
	}
	flow->used += slots;
	flow->window->used += slots;
	resend->pace = pace;

	/* No timer may outlast the ids, or it could outlast the module. */
	if (flow->scheduled && list_empty(&flow->queue) && cancel_delayed_work(&flow->work)) {
		flow->scheduled = false;
		flow->users--;
	}
	cm_flow_kick(flow);
}

/* If the id's message is in a queue, send it now. */
void cm_pace_send_now(struct cm_id *id)
{
	struct cm_flow *flow = id->resend.flow;

	lockdep_assert_held(&id->lock);
	if (id->resend.pace != CM_PACE_QUEUED)
		return;

	spin_lock(&flow->peer->lock);
	cm_pace_move(id, CM_PACE_SLOT);
	spin_unlock(&flow->peer->lock);
	cm_resend_begin(id);
}

/* Sends from the queue. Whoever frees a slot holds the lock of another id, and so cannot. */
static void cm_flow_work(struct work_struct *work)
{
	struct cm_flow *flow = container_of(work, struct cm_flow, work.work);
	struct cm_peer *peer = flow->peer;
	unsigned int overdue = 0;
	struct cm_id *id;

	spin_lock_irq(&peer->lock);
	while ((id = cm_flow_next(flow))) {
		if (!cm_flow_has_room(flow, id) &&
		    ++overdue > cm_setting(id, HAWSER_OPTION_WINDOW)) {
			queue_delayed_work(cm_timer_wq, &flow->work,
					   msecs_to_jiffies(CM_OVERDUE_PAUSE_MS));
			spin_unlock_irq(&peer->lock);
			return;
		}
		cm_id_ref(id);
		spin_unlock_irq(&peer->lock);

		spin_lock_irq(&id->lock);
		if (id->resend.flow == flow)
			cm_pace_send_now(id);
		spin_unlock_irq(&id->lock);
		cm_id_unref(id);
		cond_resched();
		spin_lock_irq(&peer->lock);
	}
	flow->scheduled = false;
	spin_unlock_irq(&peer->lock);
	cm_flow_put(flow);
}

/*
 * The unanswered messages that a flow may have, and still resend each as if it were alone.
 * In a storm from many hosts no one flow fills a window, but together they resend thousands.
 */
static unsigned int cm_flow_small_max(const struct cm_id *id)
{
	unsigned int window = cm_window_size(id, 0);

	if (READ_ONCE(id->av.port->pending_count) > CM_STORM_PENDING)
		return min(window, CM_STORM_SMALL_MAX);
	return window;
}

/*
 * Add the id's last MAD to its flow. Returns true if it may be sent now; otherwise
 * cm_resend_begin() is called when it may. With no memory for a flow, it is not
 * paced.
 */
bool cm_pace_join(struct cm_id *id)
{
	struct cm_peer *peer = id->av.peer;
	struct cm_flow *flow;
	bool now;

	lockdep_assert_held(&id->lock);

	spin_lock(&peer->lock);
	flow = cm_flow_get(peer, id);
	now = !flow || id->ended || (list_empty(&flow->queue) && cm_flow_has_room(flow, id));
	id->resend.flow = flow;
	if (flow) {
		cm_pace_move(id, now ? CM_PACE_SLOT : CM_PACE_QUEUED);
		if (!flow->large)
			flow->large = !now || cm_flow_unanswered(flow) > cm_flow_small_max(id);
	}
	spin_unlock(&peer->lock);
	return now;
}

static void cm_pace_account(struct cm_flow *flow, u32 ms)
{
	struct cm_window *window = flow->window;
	u32 fast_ms = cm_is_request(flow->key.kind) ? CM_FAST_REQUEST_MS : CM_FAST_REPLY_MS;

	lockdep_assert_held(&flow->peer->lock);

	if (ms < fast_ms && window->credits < CM_CREDITS_MAX)
		window->credits++;
	else if (ms >= fast_ms && window->credits)
		window->credits--;

	if (ms >= CM_SLOT_MS) {
		flow->balance -= flow->balance > -CM_BALANCE_MAX;
		return;
	}
	flow->balance += flow->balance < CM_BALANCE_MAX;
	if (flow->balance > 0)
		flow->moved = ktime_get();
}

/* Release the id's slot, which may have @expired, or take its message off the queue. */
void cm_pace_release_slot(struct cm_id *id, bool expired)
{
	struct cm_flow *flow = id->resend.flow;

	lockdep_assert_held(&id->lock);
	if (id->resend.pace == CM_PACE_NONE)
		return;

	spin_lock(&flow->peer->lock);
	if (expired)
		cm_pace_account(flow, CM_SLOT_MS);
	cm_pace_move(id, CM_PACE_NONE);
	spin_unlock(&flow->peer->lock);
}

/* Take the id's last MAD out of its flow. If it was still queued, it is never sent. */
void cm_pace_leave(struct cm_id *id)
{
	cm_pace_release_slot(id, false);
	if (id->resend.flow)
		cm_flow_put(id->resend.flow);
	id->resend.flow = NULL;
}

static u32 cm_flow_turn_ms(const struct cm_flow *flow, const struct cm_id *id)
{
	return DIV_ROUND_UP(cm_flow_unanswered(flow), cm_window_size(id, 0)) * CM_SLOT_MS;
}

/* The time that the id's flow needs to resend all its messages, at a window in each CM_SLOT_MS. */
u32 cm_pace_turn_ms(struct cm_id *id)
{
	struct cm_flow *flow = id->resend.flow;
	u32 ms;

	lockdep_assert_held(&id->lock);
	if (!flow)
		return 0;

	spin_lock(&flow->peer->lock);
	ms = cm_flow_turn_ms(flow, id);
	spin_unlock(&flow->peer->lock);
	return ms;
}

/*
 * The messages of a large flow are more often queued at the peer than lost, and many
 * hosts that each resent theirs would leave that peer no time to answer. So such a
 * message needs a sign of loss, which is that a later one has arrived, and is paid for
 * by the flow's answers. Without answers, the flow resends as a single message would.
 */
static bool cm_flow_may_resend(struct cm_flow *flow, const struct cm_id *id, ktime_t now)
{
	u32 silent_ms = cm_ms_since(flow->answered);

	lockdep_assert_held(&flow->peer->lock);

	if (!flow->large)
		return true;
	if (flow->earned && id->resend.last_sent < flow->arrived) {
		flow->earned--;
		return true;
	}
	if (silent_ms < CM_EARLY_MS || ktime_ms_delta(now, flow->probed) < cm_backoff_ms(silent_ms))
		return false;
	flow->probed = now;
	return true;
}

/*
 * Returns 0 if the id may make an early resend now, or else the milliseconds that its
 * flow needs to resend all its messages. In each CM_SLOT_MS a flow may make as many
 * as its share of the window, so that a peer that is only slow is not flooded.
 */
u32 cm_pace_early(struct cm_id *id)
{
	unsigned int window = cm_setting(id, HAWSER_OPTION_WINDOW);
	struct cm_flow *flow = id->resend.flow;
	ktime_t now = ktime_get();
	u32 ms = 0;

	lockdep_assert_held(&id->lock);
	if (!flow)
		return 0;

	spin_lock(&flow->peer->lock);
	if (ktime_ms_delta(now, flow->early_since) >= CM_SLOT_MS) {
		flow->early_since = now;
		flow->early = 0;
	}
	if (flow->early < cm_flow_share(flow, window) && cm_flow_may_resend(flow, id, now))
		flow->early++;
	else
		ms = cm_flow_turn_ms(flow, id);
	spin_unlock(&flow->peer->lock);
	return ms;
}

/* The copy of the id's last MAD that left at @sent has been answered. */
void cm_pace_answered(struct cm_id *id, ktime_t sent)
{
	struct cm_flow *flow = id->resend.flow;
	u32 ms = cm_ms_since(sent);

	lockdep_assert_held(&id->lock);
	if (!flow)
		return;

	spin_lock(&flow->peer->lock);
	flow->answered = ktime_get();
	flow->arrived = sent;
	flow->earned = min_t(u32, flow->earned + CM_RESENDS_EARNED, CM_UNANSWERED_MAX);
	/* That a resend was answered is only a guess, and so does not measure the peer. */
	if (sent == id->resend.since)
		cm_response_add(&flow->response, ms);
	/* A resend frees the slot, so each slot is accounted once at most. */
	if (id->resend.pace == CM_PACE_SLOT)
		cm_pace_account(flow, ms);
	spin_unlock(&flow->peer->lock);
}

/* An MRA says that the answer to the id's last MAD takes longer than @ms. */
void cm_pace_delayed(struct cm_id *id, u32 ms)
{
	struct cm_flow *flow = id->resend.flow;

	lockdep_assert_held(&id->lock);
	if (!flow)
		return;

	spin_lock(&flow->peer->lock);
	cm_response_exceeds(&flow->response, ms);
	spin_unlock(&flow->peer->lock);
}

/* The longest that an answer to the id's last MAD is expected to take. */
u32 cm_pace_overdue_ms(struct cm_id *id)
{
	struct cm_flow *flow = id->resend.flow;
	u32 ms;

	lockdep_assert_held(&id->lock);
	if (!flow)
		return CM_EARLY_MS;

	spin_lock(&flow->peer->lock);
	ms = cm_response_overdue_ms(&flow->response);
	spin_unlock(&flow->peer->lock);
	return ms;
}
