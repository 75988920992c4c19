# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Shorthands for people. The kernel's build reads Kbuild, never this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
STACK = hawser
KERNELS = 6.1 6.12 newest
DEBUG_KERNEL = debug
SUITES =
WITHOUT =
BENCH =
MATRIX =
HABITS = mlx5 mlx4 mlx4_sriov bnxt_re irdma hns qedr ocrdma
SEEDS =
DIALOGUES = 10000
JOBS := $(or $(HAWSER_JOBS),$(shell nproc))

VM = scripts/vm run --stack $(STACK)
TESTS = scripts/run-tests --stack $(STACK) $(addprefix --without ,$(WITHOUT)) $(SUITES)
CONFIGURE = cmake -S . -B build/user -G Ninja --log-level=WARNING >/dev/null
STRESS = build/user/bin/hawser stress

.PHONY: help modules demo test test-debug coverage soak flood fuzz bench lint clean
.PHONY: dialogues isolation test-habits
.PHONY: soak-storage matrix cross
.PHONY: deb test-deb install install-modules install-tools uninstall-modules
.PHONY: install-dkms uninstall-dkms
.PHONY: deps configure harness programs
.NOTPARALLEL:

help:
	@echo 'make demo        a minute of connections and hot-unplug, in a guest'
	@echo 'make test        the unit tests, then the guest suites on Linux 6.1, 6.12 and the newest'
	@echo 'make test-debug  the guest suites under KASAN, lockdep and kmemleak'
	@echo 'make coverage    the same, and then how many lines of kmod/ they ran'
	@echo "make test-habits the protocol suite with each RoCE driver's habits, or with HABITS"
	@echo 'make soak        unplug cycles by the thousand, and by the hundred on the debug kernel'
	@echo 'make soak-storage  50 unplug cycles under NVMe-oF and under NFS, on both stacks'
	@echo 'make flood       300,000 hostile messages to a guest with 512 MiB'
	@echo 'make dialogues   10,000 seeded dialogues on both stacks; SEEDS=N replays one'
	@echo 'make isolation   time a bystander in each kind of storm, of 10,000 connections'
	@echo 'make fuzz        a minute for each fuzzer, or FUZZ_SECONDS'
	@echo 'make bench       compare the speed of both stacks in guests, against the targets'
	@echo 'make lint        every style check and static check'
	@echo 'make matrix      build and test on 13 kernels, or on MATRIX; it goes on where it stopped'
	@echo 'make cross       compile the modules for arm64, i386 and s390x'
	@echo 'make modules     build the modules for the running kernel, or for KDIR=DIR'
	@echo 'make deb         build hawser-dkms and hawser-tools, in build/deb'
	@echo 'make test-deb    the same, and then install, use and remove them in a guest'
	@echo 'make install     install the modules and hawser; takes KDIR, PREFIX and DESTDIR'
	@echo 'make clean       remove what was built, but not the cache of kernels'
	@echo
	@echo "STACK=stock uses Linux's own modules."
	@echo "KERNELS=6.12, SUITES='abi tools' and WITHOUT=interop narrow a test."
	@echo "DEBUG_KERNEL=newest-debug gives test-debug another kernel than 6.12."
	@echo "BENCH='--rounds 1 --divide 50' shortens the benchmark; see scripts/bench --help."

modules:
	@test -e '$(KDIR)/Makefile' || { \
		echo 'No kernel headers in $(KDIR): install them, or set KDIR' >&2; exit 1; }
	$(MAKE) -C '$(KDIR)' M='$(CURDIR)' modules

install: install-modules install-tools

install-modules: export HAWSER_TESTING = n
install-modules: modules
	packaging/modules install '$(KDIR)' '$(DESTDIR)'

uninstall-modules:
	packaging/modules remove '$(KDIR)' '$(DESTDIR)'

install-dkms:
	packaging/dkms install '$(DESTDIR)'

uninstall-dkms:
	packaging/dkms remove '$(DESTDIR)'

install-tools:
	cmake -S . -B build/install -DBUILD_TESTING=OFF --log-level=WARNING
	cmake --build build/install -j$(JOBS)
	DESTDIR='$(DESTDIR)' cmake --install build/install --prefix '$(PREFIX)'

deb:
	@scripts/install-deps scripts/deb-packages.txt
	@packaging/build-deb $(JOBS)

test-deb: deps deb
	@scripts/run-tests package

demo: harness
	$(VM) -- $(STRESS) --duration 60s

test: programs
	@$(TESTS) $(addprefix --kernel ,$(KERNELS))

test-debug: programs
	@$(TESTS) --kernel $(DEBUG_KERNEL)

test-habits: configure
	@ninja -C build/user -j$(JOBS) bin/protocol_test
	@$(VM) --kernel $(lastword $(KERNELS)) --virtual-time --timeout 1800 -- \
		scripts/habits $(HABITS)

coverage:
	rm -rf build/results/hawser-debug
	$(MAKE) test-debug STACK=hawser
	@scripts/coverage

soak: configure harness
	for kernel in $(KERNELS); do \
		$(VM) --kernel $$kernel --slub-debug --timeout 7200 -- $(STRESS) --cycles 200 || exit; \
	done
	$(VM) --timeout 14400 -- $(STRESS) --connections 10 --cycles 2000
	$(VM) --kernel debug --timeout 14400 -- \
		sh -c 'modprobe ib_ucm && $(STRESS) --api both --connections 10 --cycles 200'
	$(VM) --kernel debug --kmemleak --timeout 7200 -- \
		sh -c 'modprobe ib_ucm && $(STRESS) --api both --cycles 20'

soak-storage: configure harness
	for stack in hawser stock; do for example in 'nvme-of both' nfs; do \
		scripts/vm run --stack $$stack --kernel $(lastword $(KERNELS)) --timeout 3600 -- \
			examples/workloads/$$example 192.0.2.1 --device rxe0 --yes --cycles 50 || exit; \
	done; done

flood: programs
	$(VM) --memory 512 --timeout 1800 --env HAWSER_FLOOD=100000 -- \
		build/user/bin/limits_test --gtest_filter='Flood.*'

dialogues: configure
	@ninja -C build/user -j$(JOBS) bin/dialogues_test
	$(VM) --kernel $(lastword $(KERNELS)) --virtual-time --no-device --timeout 7200 \
		--env 'HAWSER_DIALOGUES=$(DIALOGUES)' --env 'HAWSER_SEEDS=$(SEEDS)' -- \
		build/user/bin/dialogues_test --gtest_filter='Dialogues.*' --gtest_brief=1

isolation: configure
	@ninja -C build/user -j$(JOBS) bin/isolation_test
	$(VM) --kernel $(lastword $(KERNELS)) --timeout 3600 --env HAWSER_STORM=10000 -- \
		build/user/bin/isolation_test --gtest_brief=1

fuzz: configure
	@ninja -C build/user fuzz

bench: configure harness
	@scripts/bench $(BENCH)

lint: deps
	@scripts/lint

matrix: configure
	@scripts/install-deps scripts/matrix-packages.txt
	@scripts/matrix $(MATRIX)

cross:
	@scripts/install-deps scripts/demo-packages.txt scripts/cross-packages.txt
	@scripts/cross-build

clean:
	rm -rf build Module.symvers modules.order .Module.symvers.cmd .modules.order.cmd \
		.module-common.o ..module-common.o.cmd .features.* ..features.h.*
	find kmod -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o -name '*.mod.c' \
		-o -name '.*.cmd' -o -name '.*.d' -o -name .digest -o -name modules.order \) -delete

deps:
	@scripts/install-deps

configure: deps
	@$(CONFIGURE) -DBUILD_TESTING=ON

# The tests need more packages, so a folder that is new is set up without them.
harness:
	@scripts/install-deps scripts/demo-packages.txt
	@test -e build/user/build.ninja || $(CONFIGURE) -DBUILD_TESTING=OFF
	@ninja -C build/user -j$(JOBS) bin/hawser

programs: configure
	@ninja -C build/user -j$(JOBS)
