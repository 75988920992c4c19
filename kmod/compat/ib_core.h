/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What ib_core exports without declaring it in an installed header.
 *
 * An import's CRC is simply taken from Module.symvers, and so checks nothing.
 * btf.sh compares these with ib_core's BTF, where there is any.
 */
#ifndef HAWSER_IB_CORE_H
#define HAWSER_IB_CORE_H

#include <rdma/ib_addr.h>
#include <rdma/ib_verbs.h>
#include <rdma/restrack.h>

/* The argument of an ib_client's get_global_nl_info(). */
struct ib_client_nl_info {
	struct sk_buff *nl_msg;
	struct device *cdev;
	u32 port;
	u64 abi;
};

int ib_port_register_client_groups(struct ib_device *device, u32 port,
				   const struct attribute_group **groups);
void ib_port_unregister_client_groups(struct ib_device *device, u32 port,
				      const struct attribute_group **groups);

void rdma_restrack_new(struct rdma_restrack_entry *entry,
		       enum rdma_restrack_type type);
void rdma_restrack_set_name(struct rdma_restrack_entry *entry,
			    const char *name);
void rdma_restrack_parent_name(struct rdma_restrack_entry *child,
			       const struct rdma_restrack_entry *parent);
void rdma_restrack_add(struct rdma_restrack_entry *entry);
void rdma_restrack_del(struct rdma_restrack_entry *entry);

void rdma_copy_src_l2_addr(struct rdma_dev_addr *dev_addr,
			   const struct net_device *netdev);

unsigned long roce_gid_type_mask_support(struct ib_device *device, u32 port);
const char *ib_cache_gid_type_str(enum ib_gid_type type);
int ib_cache_gid_parse_type_str(const char *text);

#endif
