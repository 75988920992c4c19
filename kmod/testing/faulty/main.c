// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Makes a faulty driver of each rxe device whose name starts with "faulty", by
 * wrapping its verbs. The parameter "fault" chooses the defect. A write to it
 * also gives back what has leaked, apart from references on QPs. One such
 * device may be in use at a time.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <rdma/ib_verbs.h>
#include <rdma/rdma_user_rxe.h>

#define FAULTY_LEAK_SIZE SZ_64K

enum faulty_fault {
	FAULTY_NONE,
	FAULTY_SEND,
	FAULTY_WRITE,
	FAULTY_READ,
	FAULTY_UD,
	FAULTY_MEMORY,
	FAULTY_MODULE_REF,
	FAULTY_DEVICE_REF,
	FAULTY_QP_REF,
	FAULTY_ATOMIC_SLEEP,
	FAULTY_HANG,
	FAULTY_OOPS,
};

static const char * const faulty_names[] = {
	[FAULTY_NONE]		= "none",
	[FAULTY_SEND]		= "send",
	[FAULTY_WRITE]		= "write",
	[FAULTY_READ]		= "read",
	[FAULTY_UD]		= "ud",
	[FAULTY_MEMORY]		= "memory",
	[FAULTY_MODULE_REF]	= "module_ref",
	[FAULTY_DEVICE_REF]	= "device_ref",
	[FAULTY_QP_REF]		= "qp_ref",
	[FAULTY_ATOMIC_SLEEP]	= "atomic_sleep",
	[FAULTY_HANG]		= "hang",
	[FAULTY_OOPS]		= "oops",
};

/* Covers changes of faulty_fault, and the record of what has leaked. */
static DEFINE_MUTEX(faulty_lock);
static enum faulty_fault faulty_fault;
static LIST_HEAD(faulty_blocks);
static unsigned int faulty_module_refs;
static struct ib_device *faulty_held_device;

static DECLARE_WAIT_QUEUE_HEAD(faulty_changed);

/* rxe's own verbs, which are the same for each of its devices. */
static struct {
	int (*create_qp)(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata);
	int (*mmap)(struct ib_ucontext *context, struct vm_area_struct *vma);
	int (*post_send)(struct ib_qp *qp, const struct ib_send_wr *wr,
			 const struct ib_send_wr **bad_wr);
} faulty_sound;

/* A QP's number by its send queue's page offset, and then that queue's address by the number. */
static DEFINE_XARRAY(faulty_unmapped);
static DEFINE_XARRAY(faulty_queues);

static void faulty_sleep_atomically(void)
{
	static DEFINE_SPINLOCK(lock);

	spin_lock(&lock);
	msleep(20);
	spin_unlock(&lock);
}

static void faulty_mishandle(struct ib_qp *qp)
{
	struct list_head *block;

	mutex_lock(&faulty_lock);
	switch (faulty_fault) {
	case FAULTY_MEMORY:
		block = kmalloc(FAULTY_LEAK_SIZE, GFP_KERNEL);
		if (block)
			list_add(block, &faulty_blocks);
		break;
	case FAULTY_MODULE_REF:
		__module_get(THIS_MODULE);
		faulty_module_refs++;
		break;
	case FAULTY_DEVICE_REF:
		if (!faulty_held_device && ib_device_try_get(qp->device))
			faulty_held_device = qp->device;
		break;
	case FAULTY_QP_REF:
		atomic_inc(&qp->usecnt);
		break;
	case FAULTY_ATOMIC_SLEEP:
		faulty_sleep_atomically();
		break;
	default:
		break;
	}
	mutex_unlock(&faulty_lock);
}

static int faulty_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	int ret = faulty_sound.create_qp(qp, init, udata);
	struct rxe_create_qp_resp resp;

	if (ret)
		return ret;
	if (udata && !copy_from_user(&resp, udata->outbuf, sizeof(resp)))
		xa_store(&faulty_unmapped, resp.sq_mi.offset >> PAGE_SHIFT,
			 xa_mk_value(qp->qp_num), GFP_KERNEL);
	faulty_mishandle(qp);
	return 0;
}

static int faulty_mmap(struct ib_ucontext *context, struct vm_area_struct *vma)
{
	void *qpn = xa_erase(&faulty_unmapped, vma->vm_pgoff);

	if (qpn)
		xa_store(&faulty_queues, xa_to_value(qpn), xa_mk_value(vma->vm_start), GFP_KERNEL);
	return faulty_sound.mmap(context, vma);
}

static enum faulty_fault faulty_fault_of(const struct ib_qp *qp, u32 opcode)
{
	if (qp->qp_type == IB_QPT_UD)
		return FAULTY_UD;
	if (opcode == IB_WR_RDMA_WRITE)
		return FAULTY_WRITE;
	return opcode == IB_WR_RDMA_READ ? FAULTY_READ : FAULTY_SEND;
}

/* The oldest work request of a process's send queue gets a buffer that is off by one byte. */
static void faulty_misdirect(const struct ib_qp *qp, struct rxe_queue_buf __user *queue)
{
	struct rxe_send_wqe __user *wqe;
	u32 index, shift, opcode;
	u64 addr;

	if (get_user(index, &queue->consumer_index) || get_user(shift, &queue->log2_elem_size) ||
	    shift > PAGE_SHIFT)
		return;
	wqe = (void __user *)queue->data + ((size_t)index << shift);
	if (!get_user(opcode, &wqe->wr.opcode) && !get_user(addr, &wqe->dma.sge[0].addr) &&
	    faulty_fault_of(qp, opcode) == READ_ONCE(faulty_fault))
		put_user(addr + 1, &wqe->dma.sge[0].addr);
}

/* For a process this is only the doorbell. */
static int faulty_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			    const struct ib_send_wr **bad_wr)
{
	void *queue = qp->uobject ? xa_load(&faulty_queues, qp->qp_num) : NULL;

	if (queue)
		faulty_misdirect(qp, (void __user *)xa_to_value(queue));
	return faulty_sound.post_send(qp, wr, bad_wr);
}

static int faulty_add(struct ib_device *device)
{
	if (device->ops.driver_id != RDMA_DRIVER_RXE ||
	    !strstarts(dev_name(&device->dev), "faulty"))
		return -EOPNOTSUPP;
	faulty_sound.create_qp = device->ops.create_qp;
	faulty_sound.mmap = device->ops.mmap;
	faulty_sound.post_send = device->ops.post_send;
	device->ops.create_qp = faulty_create_qp;
	device->ops.mmap = faulty_mmap;
	device->ops.post_send = faulty_post_send;
	return 0;
}

/* There is no client data, so @data is NULL. */
static void faulty_remove(struct ib_device *device, void *data)
{
	wait_event(faulty_changed, READ_ONCE(faulty_fault) != FAULTY_HANG);
	if (READ_ONCE(faulty_fault) == FAULTY_OOPS)
		WRITE_ONCE(*(int *)data, 0);
	device->ops.create_qp = faulty_sound.create_qp;
	device->ops.mmap = faulty_sound.mmap;
	device->ops.post_send = faulty_sound.post_send;
}

static struct ib_client faulty_client = {
	.name = KBUILD_MODNAME,
	.add = faulty_add,
	.remove = faulty_remove,
};

static void faulty_choose(enum faulty_fault fault)
{
	struct list_head *block, *next;

	mutex_lock(&faulty_lock);
	WRITE_ONCE(faulty_fault, fault);
	list_for_each_safe(block, next, &faulty_blocks)
		kfree(block);
	INIT_LIST_HEAD(&faulty_blocks);
	for (; faulty_module_refs; faulty_module_refs--)
		module_put(THIS_MODULE);
	if (faulty_held_device)
		ib_device_put(faulty_held_device);
	faulty_held_device = NULL;
	mutex_unlock(&faulty_lock);
	wake_up_all(&faulty_changed);
}

static int faulty_set(const char *text, const struct kernel_param *param)
{
	int fault = sysfs_match_string(faulty_names, text);

	if (fault < 0)
		return fault;
	faulty_choose(fault);
	return 0;
}

module_param_call(fault, faulty_set, NULL, NULL, 0200);
MODULE_PARM_DESC(fault, "The defect, such as write, memory or oops, or none");

static int __init faulty_init(void)
{
	return ib_register_client(&faulty_client);
}
module_init(faulty_init);

static void __exit faulty_exit(void)
{
	faulty_choose(FAULTY_NONE);
	ib_unregister_client(&faulty_client);
	xa_destroy(&faulty_unmapped);
	xa_destroy(&faulty_queues);
}
module_exit(faulty_exit);

MODULE_DESCRIPTION("Gives rxe devices the defects that hawser stress must find");
MODULE_LICENSE("Dual BSD/GPL");
