# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Include this from a module's Kbuild, and link $(ucm-objects). Each module
# compiles its own copy: neither then depends on the other, nor on a fourth.

ucm-objects := $(patsubst %,ucm_%.o,abi context debugfs dispatch file limit queue request wait)

$(obj)/ucm_%.o: $(src)/../ucm/%.c $(recordmcount_source) FORCE
	$(call if_changed_rule,cc_o_c)
	$(call cmd,force_checksrc)
