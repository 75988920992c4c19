# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line of scripts/run-tests."""

import argparse
import os
import signal

from hawser_vm import kernels, module_tree

from . import execute, suites
from .suites import NOT_ON_DEBUG, Kind, Suite
from .tally import Tally


def _run(chosen: list[Suite], kernel_names: list[str], stack: str) -> Tally:
    tally = Tally()
    for suite in chosen:
        if suite.kind in (Kind.CTEST, Kind.HOST_PYTEST):
            execute.on_host(tally, suite, "host")
    for kernel in kernel_names:
        for boot in suites.boots(chosen):
            execute.in_guest(tally, boot, kernel, stack)
        for suite in chosen:
            if suite.kind is Kind.PAIR_PYTEST:
                options = (f"--kernel={kernel}", f"--stack={stack}")
                execute.on_host(tally, suite, f"{stack}-{kernel}", *options)
    return tally


def main() -> int:
    known = suites.discover()
    names = [suite.name for suite in known]
    usual = [name for name in names if name not in suites.ON_REQUEST]
    parser = argparse.ArgumentParser(
        prog=os.environ.get("HAWSER_RUN_AS", "scripts/run-tests"),
        description="Run test suites, with JUnit XML in build/results.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--kernel", type=kernels.name_argument, action="append",
        help=f"{kernels.NAMES}; repeatable; default: {', '.join(kernels.USUAL)}")
    add("--stack", choices=module_tree.STACKS, default="hawser", help="default: hawser")
    add("--without", metavar="SUITE", action="append", default=[], help="repeatable; leave it out")
    add("suites", nargs="*", metavar="SUITE", help=f"default: {', '.join(usual)}")
    args = parser.parse_args()
    if unknown := [name for name in args.suites + args.without if name not in names]:
        parser.error(f"no suite {unknown[0]!r}; choose from {', '.join(names)}")

    kernel_names = list(dict.fromkeys(args.kernel or kernels.USUAL))
    wanted = set(args.suites or usual) - set(args.without)
    chosen = [suite for suite in known if suite.name in wanted]
    if all(map(kernels.is_debug, kernel_names)) and not args.suites:
        # These two do not depend on the kernel, and `make test` has them.
        chosen = [suite for suite in chosen if suite.kind not in (Kind.CTEST, Kind.HOST_PYTEST)]
        chosen = [suite for suite in chosen if suite.name not in NOT_ON_DEBUG]
    if not chosen:
        parser.error("--without leaves no suite to run")
    try:
        tally = _run(chosen, kernel_names, args.stack)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    print(tally.summary())
    return 1 if tally.failures else 0
