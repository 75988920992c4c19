// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The message counters under /sys/class/infiniband/<device>/ports/<port>/. */
#include <rdma/ib_sysfs.h>

#include "compat/ib_core.h"
#include "module.h"

struct cm_counter_file {
	struct ib_port_attribute attr;
	enum cm_traffic group;
	enum cm_kind kind;
};

/* Filled in once, before any port exists. */
static struct cm_counter_file cm_files[CM_TRAFFIC_GROUPS][CM_KINDS];
static struct attribute *cm_file_lists[CM_TRAFFIC_GROUPS][CM_KINDS + 1];
static const struct attribute_group *cm_group_list[CM_TRAFFIC_GROUPS + 1];
static struct attribute_group cm_groups[CM_TRAFFIC_GROUPS] = {
	[CM_TX_MSGS]		= { .name = "cm_tx_msgs" },
	[CM_TX_RETRIES]		= { .name = "cm_tx_retries" },
	[CM_RX_MSGS]		= { .name = "cm_rx_msgs" },
	[CM_RX_DUPLICATES]	= { .name = "cm_rx_duplicates" },
};

static ssize_t cm_counter_show(struct ib_device *device, u32 num,
			       struct ib_port_attribute *attr, char *buf)
{
	struct cm_counter_file *file = container_of(attr, typeof(*file), attr);
	struct cm_device *dev = ib_get_client_data(device, &cm_client);
	struct cm_port *port = &dev->ports[num - 1];

	return sysfs_emit(buf, "%ld\n",
			  atomic_long_read(&port->traffic[file->group][file->kind]));
}

void cm_sysfs_init(void)
{
	int group, kind;

	for (group = 0; group < CM_TRAFFIC_GROUPS; group++) {
		for (kind = 0; kind < CM_KINDS; kind++) {
			struct cm_counter_file *file = &cm_files[group][kind];

			file->attr.attr.name = cm_kind_name(kind);
			file->attr.attr.mode = 0444;
			file->attr.show = cm_counter_show;
			file->group = group;
			file->kind = kind;
			cm_file_lists[group][kind] = &file->attr.attr;
		}
		cm_groups[group].attrs = cm_file_lists[group];
		cm_group_list[group] = &cm_groups[group];
	}
}

int cm_sysfs_add(struct cm_port *port)
{
	return ib_port_register_client_groups(port->dev->ib, port->num,
					      cm_group_list);
}

void cm_sysfs_remove(struct cm_port *port)
{
	ib_port_unregister_client_groups(port->dev->ib, port->num, cm_group_list);
}
