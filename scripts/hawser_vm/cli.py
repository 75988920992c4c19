# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line of scripts/vm."""

import argparse
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import apt, custom, guest_packages, kbuild, kernels, module_tree, supervisor, userland
from .architectures import BY_NAME
from .host import BUILD, CHECKOUT, RunnerError, say
from .job import Job, Link
from .outcome import Status

EXIT_CODES = """\
exit status: the command's own, or
  121  the kernel panicked or oopsed
  122  the guest stopped without a verdict
  123  the kernel reported a bug or a leak
  124  time ran out
  125  the guest could not be built or set up
"""


def _seconds(text: str) -> float:
    try:
        if 1 <= float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds from 1 to 1000000")


def _mebibytes(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{3,7}", text) and 256 <= int(text) <= 1 << 20):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of MiB from 256 to 1048576")
    return int(text)


def _variable(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"([A-Za-z_]\w*)=(.*)", text, re.ASCII | re.DOTALL)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return match[1], match[2]


def _suite(text: str) -> str:
    if not re.fullmatch(r"[a-z]+", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a Debian release, such as sid")
    return text


def _add_guest_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--stack", choices=module_tree.STACKS, default="hawser", help="default: hawser")
    slub = partial(add, action="store_const", dest="slub_debug", default="")
    slub("--slub-debug", const="FZPU", help="boot with slub_debug=FZPU")
    slub("--poison", const="ZP", help="only its red zones and poison, which is twice as fast")
    add("--kmemleak", action="store_true", help="end with a scan for leaks (needs a debug kernel)")
    add("--memory", type=_mebibytes, metavar="MIB", help="default: 2048, or 3072 with KASAN")
    add("--userland", type=_suite, metavar="RELEASE", help="take /usr from this Debian release")
    add("--no-device", action="store_true", help="do not create rxe0")
    add("--module", type=Path, action="append", default=[], metavar="FILE", help="load this .ko")
    add("--results", type=Path, metavar="DIR", help="default: a new folder in build/runs")
    add("--env", type=_variable, action="append", default=[], metavar="NAME=VALUE")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/vm",
        description="Run commands in a QEMU guest, on Hawser's modules or on Linux's own.",
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, summary: str) -> argparse.ArgumentParser:
        sub = actions.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        add = sub.add_mutually_exclusive_group().add_argument
        add("--kernel", type=kernels.name_argument, help=f"{kernels.NAMES}; default: 6.12")
        add("--kernel-build", type=Path, metavar="DIR", help="your own kernel's build folder")
        sub.add_argument("--arch", choices=BY_NAME, default="amd64", help="default: amd64")
        return sub

    run = action("run", "boot a guest and run a command in it")
    pair = action("pair", "run a command in each of two guests that share a link")
    shell = action("shell", "boot a guest and open a shell in it")
    action("build", "build the modules without booting, and print their folder")
    action("headers", "print the kernel's build folder, for make -C")
    action("source", "print the folder of the kernel's source")

    for sub in (run, pair, shell):
        _add_guest_options(sub)
    for sub in (run, shell):
        sub.add_argument("--nic", action="store_true", help="make hw0 a virtio PCI device")
    run.add_argument(
        "--virtual-time",
        action="store_true",
        help="one emulated CPU, whose clock counts instructions and skips idle time",
    )
    pair.add_argument(
        "--peer-kernel", type=kernels.name_argument, help="guest 2's; default: guest 1's"
    )
    pair.add_argument("--peer-stack", choices=module_tree.STACKS, help="likewise")
    pair.add_argument("--capture", type=Path, metavar="FILE", help="record the link as pcap")
    for sub in (run, pair):
        sub.add_argument(
            "--timeout", type=_seconds, default=600, metavar="SECONDS", help="default: 600"
        )
        sub.add_argument("command", nargs="+", metavar="COMMAND", help="put -- before it")
    return parser


def _kernel(args: argparse.Namespace) -> kernels.Kernel:
    if args.kernel_build:
        return custom.kernel(args.kernel_build)
    return kernels.obtain(args.kernel or kernels.DEFAULT, BY_NAME[args.arch])


def _runner_words(command: list[str]) -> list[str]:
    """This command line up to the guest's command, less --results: a replay overwrites nothing."""
    words = [str(CHECKOUT / "scripts/vm")]
    given = iter(sys.argv[1 : len(sys.argv) - len(command)])
    for word in given:
        if word == "--results":
            next(given, None)
        elif word != "--" and not word.startswith("--results="):
            words.append(word)
    return words


def _job(args: argparse.Namespace) -> Job:
    kernel = _kernel(args)
    if kernel.name in ("custom", "host"):
        custom.check(kernel, args.stack)
    modules = custom.modules(args.module, kernel)
    if args.kmemleak and "DEBUG_KMEMLEAK" not in kernel.config:
        raise RunnerError(f"--kmemleak needs CONFIG_DEBUG_KMEMLEAK=y in {kernel.headers}/.config")
    suite = args.userland or (kernel.architecture.foreign and apt.host_suite())
    if args.results:
        results = args.results.resolve()
        results.mkdir(parents=True, exist_ok=True)
    else:
        (BUILD / "runs").mkdir(parents=True, exist_ok=True)
        prefix = time.strftime("%Y%m%d-%H%M%S-")
        results = Path(tempfile.mkdtemp(dir=BUILD / "runs", prefix=prefix))
    return Job(
        kernel=kernel,
        stack=args.stack,
        command=getattr(args, "command", []),
        results=results,
        console_log=results / "console.log",
        env=dict(args.env),
        modules=modules,
        userland=userland.obtain(suite, kernel.architecture) if suite else None,
        device=not args.no_device,
        nic=getattr(args, "nic", False),
        slub_debug=args.slub_debug,
        kmemleak=args.kmemleak,
        virtual_time=getattr(args, "virtual_time", False),
        memory=args.memory,
        runner=_runner_words(getattr(args, "command", [])),
    )


def _run_pair(args: argparse.Namespace) -> int:
    job = _job(args)
    peer_kernel = job.kernel
    if args.peer_kernel:
        peer_kernel = kernels.obtain(args.peer_kernel, job.kernel.architecture)
    one, two = socket.socketpair()
    with one, two:
        first = replace(job, link=Link(1, one.fileno(), args.capture))
        second = replace(
            job,
            link=Link(2, two.fileno()),
            kernel=peer_kernel,
            kmemleak=args.kmemleak and "DEBUG_KMEMLEAK" in peer_kernel.config,
            modules=job.modules if peer_kernel == job.kernel else [],
            stack=args.peer_stack or args.stack,
            console_log=job.results / "console-peer.log",
        )
        return supervisor.run([first, second], args.timeout)


def _dispatch(args: argparse.Namespace) -> int:
    if args.action == "run":
        return supervisor.run([_job(args)], args.timeout)
    if args.action == "pair":
        return _run_pair(args)
    if args.action == "shell":
        columns, lines = map(str, shutil.get_terminal_size())
        term = os.environ.get("TERM", "vt100")
        args.env[:0] = [("TERM", term), ("COLUMNS", columns), ("LINES", lines)]
        return supervisor.run([_job(args)], None)
    if args.action == "source":
        if args.kernel_build:
            raise RunnerError("only the source of Debian's kernels can be fetched")
        print(kernels.source_of(args.kernel or kernels.DEFAULT))
        return 0
    kernel = _kernel(args)
    if args.action == "headers":
        print(kernel.headers)
    else:
        kbuild.build_siw(kernel)
        guest_packages.obtain()
        with kbuild.project(kernel) as folder:
            print(folder)
    return 0


def _unwind(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    may_have_kmemleak = args.kernel_build or kernels.is_debug(args.kernel or "")
    if getattr(args, "kmemleak", False) and not may_have_kmemleak:
        parser.error("--kmemleak needs --kernel debug or --kernel-build")
    if args.kernel_build and BY_NAME[args.arch].foreign:
        parser.error("--kernel-build takes only a kernel for amd64")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _unwind)
    try:
        return _dispatch(args)
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except (RunnerError, OSError) as error:
        say(str(error))
        return Status.SETUP
