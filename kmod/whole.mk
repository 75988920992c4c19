# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Compile a module as one translation unit. Include this from its Kbuild, after
# the list of its objects. The kernel's headers are then read once rather than
# for each file, and small functions are inlined across files. So static names
# have to differ within a module.
#
# The other files go in front of main.c, which creates the tracepoints.
# HAWSER_SPLIT=y compiles each on its own, for checkers and coverage.

ifneq ($(HAWSER_SPLIT),y)
whole := $(basename $(obj-m))
parts := $(patsubst ucm_%,../ucm/%,$(filter-out main.c,$($(whole)-y:.o=.c)))

$(whole)-y := main.o
CFLAGS_main.o += $(addprefix -include $(src)/,$(parts))
endif
