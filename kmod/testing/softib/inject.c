// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The inject file, through which a test plays a port that does not exist. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "softib.h"

/**
 * struct sib_injection - one write
 * @slid: where answers are to go; any LID
 * @dlid: the port whose QP 1 gets it
 * @mad: passed on unchecked
 */
struct sib_injection {
	__be16 slid;
	__be16 dlid;
	u8 mad[IB_MGMT_MAD_SIZE];
};

static ssize_t sib_inject_write(struct file *file, const char __user *user, size_t length,
				loff_t *position)
{
	struct sib_injection given;
	struct sib_packet *packet;
	struct sib_port *port;

	if (length != sizeof(given))
		return -EINVAL;
	if (copy_from_user(&given, user, length))
		return -EFAULT;

	packet = sib_packet_alloc(sizeof(given.mad));
	if (!packet)
		return -ENOMEM;
	packet->slid = be16_to_cpu(given.slid);
	packet->dlid = be16_to_cpu(given.dlid);
	packet->pkey = IB_DEFAULT_PKEY_FULL;
	packet->src_qp = SIB_GSI_QPN;
	packet->dest_qp = SIB_GSI_QPN;
	packet->qkey = IB_QP1_QKEY;
	memcpy(packet->data, given.mad, sizeof(given.mad));

	spin_lock_irq(&sib_lock);
	port = sib_port_by_lid(packet->dlid);
	if (port)
		sib_port_receive(port, packet);
	spin_unlock_irq(&sib_lock);

	kfree(packet);
	return port ? (ssize_t)length : -EHOSTUNREACH;
}

const struct file_operations sib_inject_fops = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.write = sib_inject_write,
};
