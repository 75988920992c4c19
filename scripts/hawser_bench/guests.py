# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run the parts in guests, with one boot for all that can share it."""

import json
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hawser_vm.host import BUILD, CHECKOUT

from .plan import Part, scaled

HAWSER = BUILD / "user/bin/hawser"


@dataclass(frozen=True)
class Settings:
    kernel: str
    rounds: int | None
    divisor: int
    limit: int  # seconds
    folder: Path
    counted: bool

    def rounds_of(self, part: Part) -> int:
        return self.rounds or (part.counted_rounds if self.counted else part.rounds)


def command(part: Part, settings: Settings) -> list[str]:
    """Return the guest's command for one part."""
    workloads = dict.fromkeys(
        f"{name}:{scaled(count, settings.divisor)}" for name, count in part.workloads
    )
    return [
        *("/bin/sh", str(Path(__file__).with_name("guest")), str(HAWSER)),
        *(part.name, str(part.loss_percent)),
        *("--workloads", ",".join(workloads), "--stacks", ",".join(part.stacks)),
        *("--rounds", str(settings.rounds_of(part)), "--limit", f"{settings.limit}s"),
    ]


def _timeout(parts: list[Part], settings: Settings) -> int:
    """Allow every round two phases and a clean-up, each as long as the limit."""
    turns = sum(len(p.workloads) * len(p.stacks) * settings.rounds_of(p) for p in parts)
    return min(120 + turns * 3 * settings.limit, 1000000)


def _boot(parts: list[Part], settings: Settings) -> int:
    pair = parts[0].pair
    script = " && ".join(shlex.join(command(part, settings)) for part in parts)
    results = settings.folder / ("two-guests" if pair else "one-guest")
    reports = [results / f"{part.name}.json" for part in parts]
    for report in reports:
        report.unlink(missing_ok=True)
        (settings.folder / report.name).unlink(missing_ok=True)
    argv = [
        *(str(CHECKOUT / "scripts/vm"), *(["pair"] if pair else ["run", "--no-device"])),
        *(["--virtual-time"] if settings.counted else []),
        *("--kernel", settings.kernel, "--results", str(results)),
        *("--memory", str(max(part.memory for part in parts) if settings.divisor < 4 else 2048)),
        *("--timeout", str(_timeout(parts, settings)), "--", "sh", "-c", script),
    ]
    with subprocess.Popen(argv, cwd=CHECKOUT) as runner:
        try:
            return runner.wait()
        finally:
            runner.terminate()
            for report in reports:
                if report.exists():
                    marked = {**json.loads(report.read_bytes()), "counted": settings.counted}
                    (settings.folder / report.name).write_text(json.dumps(marked, indent=2) + "\n")
                    report.unlink()


def run(parts: list[Part], settings: Settings) -> bool:
    """Leave each finished part's report in the folder. Return whether every guest ended well."""
    groups = [[part for part in parts if part.pair == pair] for pair in (False, True)]
    return not any([_boot(group, settings) for group in groups if group])
