# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Find out what the kernel has, before any module is compiled. Include this from
# the root Kbuild, after its list of folders. The answers are in .features.h,
# which every file gets, and are kept until a header that they rest on changes.

compat := $(src)/kmod/compat
with-features := --include=$(abspath $(obj))/.features.h
subdir-ccflags-y += $(with-features)
# sparse ignores that spelling.
export CHECKFLAGS += -include $(abspath $(obj))/.features.h
clean-files += .features.h .features.c

# The kernel's modules: where they were built, or beside packaged headers, or installed.
beside := $(realpath $(objtree))/../../../lib/modules/$(KERNELRELEASE)
ib-core := $(firstword $(wildcard $(objtree)/drivers/infiniband/core/ib_core.ko \
	$(addsuffix /kernel/drivers/infiniband/core/ib_core.ko*,$(beside) $(MODLIB))))

# Errors have to name the probe, not a macro that it uses, and a warning is none.
probe-flags = $(filter-out $(with-features) -Werror,$(c_flags)) -DMODULE \
	-Werror=incompatible-pointer-types -fdiagnostics-color=never \
	$(if $(CONFIG_CC_IS_GCC),-ftrack-macro-expansion=0)

quiet_cmd_probe = PROBE   $(KERNELRELEASE)
      cmd_probe = IB_CORE='$(ib-core)' VMLINUX='$(abspath $(objtree))/vmlinux' \
	OBJCOPY='$(OBJCOPY)' PAHOLE='$(PAHOLE)' \
	$(CONFIG_SHELL) $(compat)/probe.sh $@ $(CC) $(probe-flags)

targets += .features.h
$(obj)/.features.h: $(addprefix $(compat)/,probe.sh probes.txt btf.sh) $(ib-core) FORCE \
		    | check-kernel
	$(call if_changed_dep,probe)

$(addprefix $(obj)/,$(obj-m:/=)): $(obj)/.features.h

# An ib_core such as MLNX_OFED's has other structures than the kernel's headers describe.
PHONY += check-kernel
check-kernel:
	@test -s $(objtree)/Module.symvers || { \
		echo "error: $(abspath $(objtree)) has no Module.symvers; run make modules there" >&2; \
		exit 1; }
ifneq ($(HAWSER_FOREIGN_IB_CORE),y)
	@found=$$(grep -so '^[^:]*/ib_core\.ko[^:]*' $(MODLIB)/modules.dep); \
	case $$found in ''|kernel/*) ;; *) \
		echo "error: $(MODLIB)/$$found hides the kernel's own ib_core, as MLNX_OFED's does." \
		     "Remove it, or if it was built from this kernel's source," \
		     "set HAWSER_FOREIGN_IB_CORE=y" >&2; \
		exit 1;; \
	esac
endif
