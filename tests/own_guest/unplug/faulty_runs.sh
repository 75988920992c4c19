#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# For test_faults.py, in a guest: stress a driver with each defect in turn, as the CI example does.
# The last ones damage the kernel, and the very last ends the guest.
modprobe hawser_faulty
fault=/sys/module/hawser_faulty/parameters/fault
# shellcheck disable=SC2016 # for hawser's shell to expand
export DEVICE=faulty0 ADD='rdma link add "$1" type rxe netdev hw0' REMOVE='rdma link delete "$1"'

options() {
	echo "$1" >$fault
	options=(--connections 6 --hang-timeout "$((2 * HAWSER_SLOWDOWN))s" --output "/results/$1")
}

mend() {
	echo none >$fault
	while [ -e /sys/class/net/hawser1 ]; do sleep 0.1; done
}

options hang
examples/driver-stress "${options[@]}"
mend
for name in send write read ud memory module_ref device_ref atomic_sleep qp_ref; do
	options $name
	build/user/bin/hawser stress --device faulty0 --yes "${options[@]}"
	mend
done

# QPs are stuck on faulty0 by now.
ip link add hw1 up type dummy
ip address add 203.0.113.1/25 dev hw1
rdma link add faulty1 type rxe netdev hw1
options oops
build/user/bin/hawser stress --device faulty1 --yes "${options[@]}" --junit /results/junit.xml
