# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
# A storage workload for hawser stress. fio writes a new pattern across each removal, and once the
# device is back it reads all that was acknowledged. The script that sources this one defines:
#   data_file     prints the file or disk to write, connecting if need be, or fails for now
#   io_may_fail   succeeds if the removal entitles a write to fail
# It is run again as the workload and as its probes, with "write", "ready" or "check".

self=$(readlink -f "$0")
block=65536
# With one write at a time, those that were acknowledged are the start of the file.
fio=(fio --name=data --thread --ioengine=psync --direct=1 "--bs=$block" --fallocate=none
	--verify=pattern --verify_state_save=0 --output-format=terse)

fail() {
	echo "${0##*/}: $*" >&2
	exit 3
}

need_root() {
	[ "$(id -u)" = 0 ] || fail "this must run as root"
}

# $WORK is a new folder that the workload and its probes share.
make_work_folder() {
	need_root
	WORK=$(mktemp -d) || exit 3
	export WORK
	mkdir "$WORK/store"
}

await_file() {
	until data_file; do sleep 0.2; done
}

write_and_verify() {
	local cycle file pattern error written
	for ((cycle = 1; ; cycle++)); do
		file=$(await_file)
		pattern=$(printf '0x%04x%04x%%o' "$cycle" "$RANDOM")
		"${fio[@]}" --filename="$file" --verify_pattern="$pattern" --rw=write --do_verify=0 \
			--size=256m --rate=2m >"$WORK/written" &
		echo $! >"$WORK/pid"
		wait $!
		rm "$WORK/pid"
		read -r error written < <(awk -F';' '$1 == 3 { print $5, $47 }' "$WORK/written")
		if [ "${written:-0}" = 0 ] || { [ "$error" != 0 ] && ! io_may_fail; }; then
			echo "cycle $cycle: writing failed with error $error, after $written KiB"
			exit 1
		fi

		until [ -e "$WORK/back.$cycle" ]; do sleep 0.1; done
		if ! "${fio[@]}" --filename="$(await_file)" --verify_pattern="$pattern" --rw=read \
			--size="${written}k" --verify_fatal=1 >/dev/null; then
			echo "cycle $cycle: an acknowledged write is lost or cannot be read"
			exit 1
		fi
		echo "cycle $cycle: all $written KiB that were acknowledged are there"
		touch "$WORK/verified.$cycle"
	done
}

is_writing() {
	local bytes
	bytes=$(awk '$1 == "wchar:" { print $2 }' "/proc/$(<"$WORK/pid")/io") &&
		((bytes >= 4 * block))
}

is_verified() {
	if [ ! -e "$WORK/back.$HAWSER_CYCLE" ]; then
		[ ! -e "$WORK/pid" ] || kill "$(<"$WORK/pid")"
		touch "$WORK/back.$HAWSER_CYCLE"
	fi
	[ -e "$WORK/verified.$HAWSER_CYCLE" ]
}

# The load is all in the kernel, so the device needs no libibverbs provider.
stress() {
	local hawser=${self%/*}/../../build/user/bin/hawser
	[ -x "$hawser" ] || hawser=hawser
	# A host that serves gets the number of workers from its client.
	[[ " $* " == *" --serve"[\ =]* ]] || set -- --workers 0 "$@"
	WORKLOAD=$self "$hawser" stress "$@"
}

# shellcheck disable=SC2016 # for hawser's shell to expand
stress_with_writes() {
	command -v fio >/dev/null || fail "fio is not installed"
	stress --workload '"$WORKLOAD" write' --ready '"$WORKLOAD" ready' \
		--check '"$WORKLOAD" check' "$@"
}
