# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

subdir-ccflags-y += -I$(src)/kmod/include -I$(src)/kmod

# HAWSER_FAULTS=y adds the fault points of kmod/include/hawser/fault.h, for tests.
subdir-ccflags-$(HAWSER_FAULTS) += -DHAWSER_FAULTS

obj-m += kmod/ib_cm/ kmod/rdma_cm/ kmod/rdma_ucm/ kmod/ib_ucm/

# HAWSER_TESTING=n leaves out the modules that only the tests and the benchmark use.
HAWSER_TESTING ?= y
ifeq ($(HAWSER_TESTING),y)
obj-m += kmod/testing/
endif

include $(src)/kmod/compat/probe.mk
