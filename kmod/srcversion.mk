# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "hawser swap" tells builds apart by their srcversion. For that, modpost reads each
# object's source and only those headers that are in the object's own folder. So
# main.o includes a digest of the rest. Include this from a module's Kbuild.

outside := ucm/*.[ch] ucm/*/*.[ch] compat/*.h include/*/*.h ib_cm/proto/timing.h
digested := $(sort $(wildcard $(src)/*.h $(src)/*/*.h $(addprefix $(src)/../,$(outside))))
filechk_digest = echo "$(pound)define HAWSER_DIGEST \"$$(cat $(digested) | cksum)\""

$(obj)/.digest: FORCE
	$(call filechk,digest)

$(obj)/main.o: $(obj)/.digest
CFLAGS_main.o += -include $(obj)/.digest
clean-files += .digest
