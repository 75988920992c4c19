# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line of scripts/bench."""

import argparse
import json
import signal
import subprocess
import sys
from pathlib import Path

from hawser_vm.host import BUILD, RunnerError
from hawser_vm.kernels import name_argument, obtain

from . import guests, targets
from .figures import FORMAT_VERSION, Figures
from .plan import PARTS, Part, is_before

NAMES = [part.name for part in PARTS]


def _positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= 1000):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 1000")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Compare Hawser with the stock stack in guests, and judge the targets.",
        epilog="exit status: 0 no target missed, 1 one missed, 2 bad usage, 3 a guest failed",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"of {', '.join(NAMES)}; default: the usual")
    add("--kernel", type=name_argument, default="newest", help="as for scripts/vm; default: newest")
    add("--counted", action="store_true", help="count instructions on one CPU; results repeat")
    add("--rounds", type=_positive, metavar="N", help="default: 1 to 21, as each part needs")
    add("--divide", type=_positive, default=1, metavar="N", help="divide every count by N")
    add("--limit", type=_positive, default=600, metavar="SECONDS", help="per phase; default: 600")
    add("--output", type=Path, metavar="DIR", help="default: build/bench, or build/bench-counted")
    add("--no-run", action="store_true", help="only report on the parts that are in DIR")
    return parser


def _render(gathered: Path, form: str, output: Path) -> None:
    command = [str(guests.HAWSER), "report", "--format", form, "--output", str(output)]
    done = subprocess.run([*command, str(gathered)], stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise ValueError(done.stderr.strip() or f"hawser report ended with {done.returncode}")


def _report(folder: Path) -> list[str]:
    """Write the merged results, print the tables, and return the verdicts."""
    figures = Figures.load(folder)
    if not figures.all:
        raise ValueError(f"{folder} has no results")
    gathered = folder / "bench.json"
    merged = {"parts": figures.reports, "targets": targets.judged(figures)}
    gathered.write_text(json.dumps({"format_version": FORMAT_VERSION, **merged}, indent=2) + "\n")
    _render(gathered, "markdown", folder / "results.md")
    print((folder / "results.md").read_text())

    (folder / "cost.svg").unlink(missing_ok=True)
    if {"curve", "storm", "scale"} & set(figures.reports):
        _render(gathered, "svg", folder / "cost.svg")
    return targets.verdicts(figures)


def _obstacle(part: Part, args: argparse.Namespace) -> str | None:
    return part.obstacle(args.counted, lambda since: is_before(obtain(args.kernel).release, since))


def _chosen(parser: argparse.ArgumentParser, args: argparse.Namespace) -> list[Part]:
    for name in set(args.parts) - set(NAMES):
        parser.error(f"{name!r} is not one of {', '.join(NAMES)}")
    if args.no_run:
        return []
    if not args.parts:
        return [part for part in PARTS if not part.on_request and not _obstacle(part, args)]
    parts = [part for part in PARTS if part.name in args.parts]
    for part in parts:
        if obstacle := _obstacle(part, args):
            parser.error(f"{part.name} {obstacle}")
    return parts


def _unwind(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _unwind)

    folder = (args.output or BUILD / ("bench-counted" if args.counted else "bench")).resolve()
    settings = guests.Settings(
        args.kernel, args.rounds, args.divide, args.limit, folder, args.counted
    )
    try:
        parts = _chosen(parser, args)
        ran = args.no_run or guests.run(parts, settings)
        verdicts = _report(folder)
    except (ValueError, OSError, RunnerError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 3
    kinds = (targets.MET, targets.MISSED, targets.UNMEASURED)
    totals = ", ".join(f"{verdicts.count(kind)} {kind.lower()}" for kind in kinds)
    print(f"Targets: {totals}. The files are in {folder}")
    if not ran:
        print("bench: a guest failed, so the results are incomplete", file=sys.stderr)
        return 3
    return 1 if targets.MISSED in verdicts else 0
