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

/* There and back again. */
static inline unsigned int cm_time_round_trip(unsigned int packet_life)
{
	return packet_life + 1;
}

/* How long a message may take to be answered by a peer that needs @service. */
static inline u32 cm_answer_ms(unsigned int service, unsigned int packet_life)
{
	return cm_time_to_ms(service) + 2 * cm_time_to_ms(packet_life);
}

#endif
