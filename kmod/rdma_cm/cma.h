/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* rdma_cm's top layer: what it registers with the kernel. core/core.h explains the locks. */
#ifndef CMA_H
#define CMA_H

#include "transport/transport.h"

/* device.c */
extern struct ib_client cma_client;

/* configfs.c */
int cma_configfs_init(void);
void cma_configfs_exit(void);

/* debugfs.c */
void cma_debugfs_init(void);
void cma_debugfs_exit(void);

#endif
