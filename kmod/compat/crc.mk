# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Symbol CRCs that let the distribution's consumers load without force. Include
# this from the Kbuild of a module that replaces one with exports, after
# setting "replaces" to its name.
#
# genksyms hashes some 1400 types per symbol, and the result depends on which
# of them the stock module's source happened to leave opaque. So each CRC is
# taken from the kernel's Module.symvers instead. Types are still checked: the
# compiler holds every exported definition to the prototype in the very headers
# that those CRCs describe.

ccflags-y += -Werror=missing-prototypes

crc-tool = $(AWK) -f $(src)/../compat/crc.awk -v module=$(replaces)
crc-stock = $(objtree)/Module.symvers

ifdef CONFIG_MODVERSIONS
# This runs genksyms or gendwarfksyms. The latter reads debug information.
$(obj)/%.o: cmd_gensymtypes_c += | $(crc-tool) -v pin=1 $(crc-stock) -
ccflags-$(CONFIG_GENDWARFKSYMS) += -g

# Pinning leans on a Kbuild internal, so check what modpost is going to read.
our-exports = cat $(foreach o,$($(replaces)-y),$(obj)/$(dir $o).$(notdir $o).cmd)
else
our-exports = $(NM) $< | sed -En 's/.* __(export_symbol|ksymtab)_(.*)/$(pound)SYMVER \2 any/p'
endif

quiet_cmd_check_crcs = EXPORTS $(replaces)
      cmd_check_crcs = $(our-exports) | $(crc-tool) $(crc-stock) - && touch $@

always-y += .crcs-match
$(obj)/.crcs-match: $(obj)/$(replaces).o $(crc-stock)
	$(call cmd,check_crcs)
