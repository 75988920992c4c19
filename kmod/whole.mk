# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Compile a module as one translation unit. Include this from its Kbuild, after
# the list of its objects. The kernel's headers are then read once rather than
# for each file, and small functions are inlined across files. So static names
# have to differ within a module.
#
# The other files go in front of main.c, which creates the tracepoints.
# HAWSER_SPLIT=y compiles each on its own, for checkers and coverage, and
# HAWSER_APART names objects to compile on their own as well.

ifneq ($(HAWSER_SPLIT),y)
whole := $(basename $(obj-m))
parts := $(patsubst ucm_%,../ucm/%,$(filter-out main.c,$($(whole)-y:.o=.c)))

always-y += $(filter $(HAWSER_APART),$($(whole)-y))
$(whole)-y := main.o
CFLAGS_main.o += $(addprefix -include $(src)/,$(parts))
endif

# "hawser swap" tells builds apart by their srcversion, for which modpost reads only
# what main.o includes from its own folder. So a digest stands in for the rest.
outside := ucm/*.[ch] compat/*.h include/*/*.h ib_cm/timing.h
shared := $(sort $(wildcard $(addprefix $(src)/../,$(outside))))
filechk_digest = echo "$(pound)define HAWSER_DIGEST \"$$(cat $(shared) | cksum)\""

$(obj)/.digest: FORCE
	$(call filechk,digest)

$(obj)/main.o: $(obj)/.digest
CFLAGS_main.o += -include $(obj)/.digest
clean-files += .digest
