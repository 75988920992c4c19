/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Arithmetic on InfiniBand times, which are exponents: 4.096 us * 2^n. */
#ifndef CM_TIMING_H
#define CM_TIMING_H

#include "compat/pure.h"

#define CM_TIME_MAX 31

/* In milliseconds, taking 1.048576 for 1 as peers do, and never zero. */
static inline u32 cm_time_to_ms(unsigned int time)
{
	if (time > CM_TIME_MAX)
		time = CM_TIME_MAX;
	return time <= 8 ? 1 : 1U << (time - 8);
}

/* The shortest time that is no less than @ms. */
static inline u8 cm_time_from_ms(u32 ms)
{
	u8 time = 8;

	while (time < CM_TIME_MAX && cm_time_to_ms(time) < ms)
		time++;
	return time;
}

/*
 * The sum of two times. It has to be a power of two again, so the smaller term
 * counts only if it is at least half of the larger.
 */
static inline u8 cm_time_add(unsigned int a, unsigned int b)
{
	unsigned int large = a > b ? a : b;
	unsigned int small = a > b ? b : a;
	unsigned int sum = large - small <= 1 ? large + 1 : large;

	return sum > CM_TIME_MAX ? CM_TIME_MAX : sum;
}

/* Twice the packet lifetime. */
static inline unsigned int cm_time_round_trip(unsigned int packet_life)
{
	return packet_life + 1;
}

/* How long a message may take to be answered by a peer that needs @service. */
static inline u32 cm_answer_ms(unsigned int service, unsigned int packet_life)
{
	return cm_time_to_ms(service) + 2 * cm_time_to_ms(packet_life);
}

/*
 * No message is resent sooner unless that is asked for. An answer often has to
 * wait for an application, and a scheduler alone can take half of this.
 */
#define CM_EARLY_MS 200

/**
 * struct cm_response_time - how long a peer takes to answer; zero if unknown
 * @mean_ms: a moving average
 * @spread_ms: a moving average of the distance from that
 * @longest_ms: the longest time that was seen, or that an MRA led us to expect
 */
struct cm_response_time {
	u32 mean_ms;
	u32 spread_ms;
	u32 longest_ms;
};

/* Longer times would change nothing, since the agreed interval is a bound too. */
#define CM_RESPONSE_MAX_MS 60000U

static inline u32 cm_ms_min(u32 a, u32 b)
{
	return a < b ? a : b;
}

static inline u32 cm_ms_max(u32 a, u32 b)
{
	return a > b ? a : b;
}

/* An answer took @ms. */
static inline void cm_response_add(struct cm_response_time *response, u32 ms)
{
	u32 mean = response->mean_ms, error;

	ms = cm_ms_min(ms, CM_RESPONSE_MAX_MS);
	error = cm_ms_max(ms, mean) - cm_ms_min(ms, mean);
	response->spread_ms = (3 * response->spread_ms + error) / 4;
	response->mean_ms = (7 * mean + ms) / 8;
	response->longest_ms = cm_ms_max(response->longest_ms, ms);
}

/*
 * The peer has sent an MRA after @ms, so its answers are overdue only this much later.
 * A factor would compound, since a message that was put off draws a later MRA.
 */
#define CM_MRA_MARGIN_MS 600

static inline void cm_response_exceeds(struct cm_response_time *response, u32 ms)
{
	ms = cm_ms_min(ms, CM_RESPONSE_MAX_MS);
	response->mean_ms = cm_ms_max(response->mean_ms, ms);
	response->spread_ms = cm_ms_max(response->spread_ms, CM_MRA_MARGIN_MS / 4);
	response->longest_ms = cm_ms_max(response->longest_ms, ms + CM_MRA_MARGIN_MS - CM_EARLY_MS);
}

/*
 * When a message that has no answer yet is more likely lost than slow. A jump in the
 * response time inflates the spread, to a wait of several times the longest answer.
 */
static inline u32 cm_response_overdue_ms(const struct cm_response_time *response)
{
	u32 ms = cm_ms_max(response->mean_ms + 4 * response->spread_ms, CM_EARLY_MS);

	return cm_ms_min(ms, response->longest_ms + CM_EARLY_MS);
}

/*
 * The longest wait between early resends, and their number. Linux's resends drift, so
 * one of them may come right after a link recovers. To be no slower, ours are less
 * than a second apart, and last for the whole of rdma_cm's timeout.
 */
#define CM_BACKOFF_MAX_MS 800
#define CM_EARLY_MAX 160

/* The wait before a further early resend grows with the message's age. */
static inline u32 cm_backoff_ms(u32 age_ms)
{
	return cm_ms_min(cm_ms_max(age_ms / 2 + CM_EARLY_MS / 2, CM_EARLY_MS), CM_BACKOFF_MAX_MS);
}

/* The latest that a kernel timer of @ms can fire. Linux's CM timeouts are such timers. */
static inline u64 cm_late_ms(u64 ms)
{
	return ms + ms / 8;
}

/* How many punctual resends last as long as @retries of Linux's, which can each be late. */
static inline u8 cm_resends_to_outlast(u8 retries)
{
	return cm_ms_min(retries + retries / 8 + 1, 255);
}

/* The longest that Linux waits in all, if an MRA asks for @mra_ms. */
static inline u64 cm_mra_limit_ms(u8 retries, u32 interval_ms, u32 mra_ms)
{
	return cm_late_ms((retries + 1ULL) * ((u64)interval_ms + mra_ms));
}

/* The time between resends in a wait of @wait_ms that outlasts the agreed ones. */
static inline u32 cm_probe_ms(u32 interval_ms, u32 wait_ms)
{
	return cm_ms_max(interval_ms, wait_ms / 16);
}

#endif
