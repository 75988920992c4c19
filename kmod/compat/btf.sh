#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Usage: btf.sh PREFIX. Print more probes, for what only ib_core's BTF can tell: the prototypes
# of ib_core.h, and the offsets of restrack_layout.h. Print none if there is no BTF to read.
# PREFIX names its temporary files, notes go to descriptor 3, and probe.mk sets the variables.
set -eu
here=$(dirname "$0")
work=$1
trap 'rm -f "$work.ko" "$work.base" "$work.split" "$work.btf" "$work.out"' EXIT

unchecked() {
	echo "  NOTE    $1, so ib_core's private prototypes are not checked" >&3
	exit 0
}

# section FILE OUTPUT: copy the BTF out of an ELF file.
section() {
	$OBJCOPY --dump-section ".BTF=$2" "$1" "$work.out" 2>/dev/null && [ -s "$2" ]
}

# field FILE N: the Nth word of a BTF header.
field() {
	od -An -tu4 -j$(($2 * 4)) -N4 "$1" | tr -d ' '
}

# part FILE N: the types for 2, or the strings for 4.
part() {
	tail -c+$(($(field "$1" 1) + $(field "$1" "$2") + 1)) "$1" | head -c"$(field "$1" $(($2 + 1)))"
}

# A module's BTF continues the kernel's, and pfunct reads only one file. So make them one.
join_btf() {
	types=$(($(field "$1" 3) + $(field "$2" 3)))
	head -c4 "$1"
	for word in 24 0 "$types" "$types" $(($(field "$1" 5) + $(field "$2" 5))); do
		for bits in 0 8 16 24; do
			printf '%b' "\\0$(printf %o $((word >> bits & 255)))"
		done
	done
	part "$1" 2 && part "$2" 2 && part "$1" 4 && part "$2" 4
}

# offset STRUCT MEMBER
offset() {
	sed -n "/^struct $1 {/,/^}/s|^	[^	].*[ *]$2[ ;].*/\* *\([0-9]*\) .*|\1|p" "$work.out" | grep .
}

case $IB_CORE in
*.ko) cat "$IB_CORE" ;;
*.xz) xz -dc "$IB_CORE" ;;
*.zst) zstd -dc "$IB_CORE" ;;
*.gz) gzip -dc "$IB_CORE" ;;
*) false ;;
esac >"$work.ko" || unchecked "ib_core.ko cannot be found or read"
if ! section "$VMLINUX" "$work.base" || ! section "$work.ko" "$work.split"; then
	unchecked "There is no BTF in $VMLINUX and ib_core.ko"
fi
# The magic number and version 1, in little-endian order.
[ "$(od -An -tx1 -N3 "$work.base")" = ' 9f eb 01' ] || unchecked "The BTF has an unknown form"
join_btf "$work.base" "$work.split" >"$work.btf"

if ! "${PAHOLE%pahole}pfunct" -F btf --prototypes "$work.btf" >"$work.out" 2>/dev/null ||
	! grep -q ' ib_register_client(' "$work.out"; then
	unchecked "pahole is missing or too old"
fi
sed -n 's/^[a-z].*[ *]\([a-z0-9_]*\)(.*/\1/p' "$here/ib_core.h" | while read -r name; do
	echo "need ib_core's $name() with the prototype in kmod/compat/ib_core.h"
	theirs=$(grep -m1 "[ *]$name(" "$work.out") || theirs='static_assert(false)'
	printf '\t%s;\n' "$theirs"
done

"$PAHOLE" -F btf -C ib_client_nl_info,rdma_id_private "$work.btf" >"$work.out" 2>/dev/null
echo "need struct ib_client_nl_info as it is in kmod/compat/ib_core.h"
for member in nl_msg cdev port abi; do
	printf '\tstatic_assert(offsetof(struct ib_client_nl_info, %s) == %s);\n' \
		"$member" "$(offset ib_client_nl_info "$member" || echo -1)"
done
for member in state qp_num res; do
	if found=$(offset rdma_id_private "$member"); then
		echo "define BTF_ID_$(echo "$member" | tr '[:lower:]' '[:upper:]') $found"
	else
		printf 'need %s in struct rdma_id_private\n\tstatic_assert(false);\n' "$member"
	fi
done
