# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

subdir-ccflags-y += -I$(src)/kmod/include -I$(src)/kmod

# HAWSER_FAULTS=y adds the fault points of kmod/include/hawser/fault.h, for tests.
subdir-ccflags-$(HAWSER_FAULTS) += -DHAWSER_FAULTS

obj-m += kmod/ib_cm/ kmod/rdma_cm/ kmod/rdma_ucm/ kmod/ib_ucm/ kmod/testing/
