/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The top layer: what loading the module and adding a device set up. */
#ifndef CM_MODULE_H
#define CM_MODULE_H

#include "rx/rx.h"

/* sysfs.c */
void cm_sysfs_init(void);
int cm_sysfs_add(struct cm_port *port);
void cm_sysfs_remove(struct cm_port *port);

/* client.c */
int cm_client_register(void);
void cm_client_unregister(void);

/* impair_files.c */
void cm_impair_files_create(struct dentry *dir);

/* debugfs.c */
void cm_debugfs_init(void);
void cm_debugfs_exit(void);

#endif
