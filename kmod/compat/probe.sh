#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Usage: probe.sh HEADER COMPILER ARGUMENT... Write what the kernel has to HEADER; see probe.mk.
#
# Reading the kernel's headers is all that takes time, so the probes share one file. Those that
# get an error are taken out, until the rest compiles. So no error can hide another.
set -eu
export LC_ALL=C
here=$(dirname "$0")
header=$1
work=${header%.h}
shift
trap 'rm -f "$work.all" "$work.failed" "$work.log" "$work.new"' EXIT

{ cat "$here/probes.txt" && sh "$here/btf.sh" "$work"; } 3>&1 >"$work.all"

# each_probe PROGRAM: run awk on the probes, with n the number of each, and failed[n].
each_probe() {
	awk -v list="$work.failed" '
		BEGIN { while ((getline line <list) > 0) failed[line] = 1 }
		/^(have|need) / { n++ }
		'"$1" "$work.all"
}

: >"$work.failed"
# shellcheck disable=SC2016 # these are for awk
while
	{
		printf '#include <%s.h>\n' linux/module linux/slab linux/sysctl rdma/ib_cm \
			rdma/rdma_cm compat/ib_core
		each_probe '
			n in failed { next }
			/^(have|need) / {
				printf "%s\n#line 1 \"probe-%d\"\n", end, n
				printf "static void __maybe_unused probe%d(void) {\n", n
				end = "}"
			}
			/^\t/
			END { print end }'
	} >"$work.c"
	! "$@" -fsyntax-only "$work.c" 2>"$work.log"
do
	if ! sed -n 's/^probe-\([0-9]*\):[0-9:]* error:.*/\1/p' "$work.log" |
		grep . >>"$work.failed"; then
		cat "$work.log" >&2
		echo "error: the kernel's own headers do not compile" >&2
		exit 1
	fi
done

# shellcheck disable=SC2016
each_probe '
	/^have / && !(n in failed) { print "#define HAVE_" $2 " 1" }
	/^define / { print "#" $0 }
	/^need / && n in failed {
		print "error: Hawser cannot be built for a kernel that lacks", substr($0, 6) >"/dev/stderr"
		status = 1
	}
	END { exit status }' >"$work.new"
mv "$work.new" "$header"
