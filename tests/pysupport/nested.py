# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run a file of pytest cases in guests of its own, and report each case on the host."""

import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

from .commands import run
from .environment import CHECKOUT
from .vm import vm

# A file for a pair reads these when it is imported.
FIRST_OF_A_PAIR = ("HAWSER_GUEST=1", "HAWSER_ADDRESS=192.0.2.1", "HAWSER_PEER=192.0.2.2")

TROUBLES = ("failure", "error", "skipped")


def cases_in(file: Path) -> list[str]:
    """List the cases without running any, so that one which a guest never reaches still fails."""
    pytest = (sys.executable, "-m", "pytest", "--collect-only", "-q", file)
    listing = run("env", "-u", "PYTEST_ADDOPTS", *FIRST_OF_A_PAIR, *pytest, timeout=120)
    names = [line.partition("::")[2] for line in listing.splitlines() if f"{file.name}::" in line]
    assert names, listing
    return names


class NestedRun:
    """Boots at once. `action` and `options` are those of scripts/vm."""

    def __init__(self, file: Path, action: str, *options: str) -> None:
        folder = CHECKOUT / "build/results/host" / file.parent.name / file.stem
        shutil.rmtree(folder, ignore_errors=True)
        script = 'python3 -m pytest -q --junitxml="/results/guest${HAWSER_GUEST:-1}.xml" "$0"'
        command = ("sh", "-c", script, os.path.relpath(file, CHECKOUT))
        self.returncode = vm(action, *options, "--results", folder, "--", *command).returncode
        guests = (1, 2) if action == "pair" else (1,)
        self.reports = [folder / f"guest{number}.xml" for number in guests]

    def problems(self, name: str) -> list[str]:
        return [problem for report in self.reports for problem in problems_in(report, name)]


def problems_in(report: Path, name: str) -> list[str]:
    """Say why a guest's JUnit XML does not show that the case passed."""
    if not report.exists():
        return [f"the guest wrote no {report.name}; see the console in {report.parent}"]
    ran = ElementTree.parse(report).iter("testcase")
    cases = [case for case in ran if case.get("name") == name]
    if not cases:
        return [f"{report.stem} did not run it"]
    troubles = [part for case in cases for part in case if part.tag in TROUBLES]
    return [f"{report.stem}: {part.get('message')}\n{part.text or ''}" for part in troubles]
