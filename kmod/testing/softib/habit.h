/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Ways in which a hardware driver differs from rxe. docs/guests.md describes each. */
#ifndef HAWSER_SOFTIB_HABIT_H
#define HAWSER_SOFTIB_HABIT_H

enum sib_habit {
	/* A receive's completion */
	SIB_BARE_LENGTH,
	SIB_FRAME_LENGTH,
	SIB_NO_HEADER_TYPE,
	SIB_ALWAYS_VLAN,
	SIB_DIRTY_GRH,
	SIB_SPARSE_COMPLETION,
	/* Sending */
	SIB_LATE_SENDS,
	SIB_SEND_NEEDS_GID,
	SIB_ID_MAPPING,
	/* Address handles */
	SIB_SLOW_CREATE_AH,
	SIB_SLOW_DESTROY_AH,
	SIB_FEW_AHS,
	SIB_STRICT_AH,
	SIB_AH_NEEDS_GID,
	/* What the device says of itself */
	SIB_BOTH_VERSIONS,
	SIB_ONLY_V1,
	SIB_FEW_GIDS,
	SIB_NO_ACK_DELAY,
	SIB_GRH_REQUIRED,
	SIB_OMNI_PATH,
	/* Removal */
	SIB_DEAD_REMOVAL,
	SIB_DOWN_REMOVAL,
	SIB_HABITS
};

#endif
