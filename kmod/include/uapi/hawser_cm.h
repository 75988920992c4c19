/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB */
/* Hawser's options for rdma_set_option(). docs/tuning.md describes them. */
#ifndef UAPI_HAWSER_CM_H
#define UAPI_HAWSER_CM_H

/* The level: "HWSR". Linux numbers its own from 0, and answers this one with ENOSYS. */
#define RDMA_OPTION_HAWSER 0x48575352

/* Each takes a __u32. Zero leaves the choice to the ib_cm parameter of the same name. */
enum hawser_option {
	HAWSER_OPTION_FIRST_RESEND_MS,
	HAWSER_OPTION_DEADLINE_MS,
	HAWSER_OPTION_WINDOW,
	HAWSER_OPTIONS
};

#endif
