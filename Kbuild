# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

subdir-ccflags-y += -I$(src)/kmod/include -I$(src)/kmod

obj-m += $(patsubst $(src)/%Kbuild,%,$(wildcard $(src)/kmod/*/Kbuild))
