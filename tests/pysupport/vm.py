# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Start scripts/vm, for the tests that run on the host."""

import shutil
import subprocess
from pathlib import Path

import pytest

from .environment import CHECKOUT

VM = CHECKOUT / "scripts/vm"


def vm(*arguments: object, cwd: Path = CHECKOUT) -> "subprocess.CompletedProcess[str]":
    """The output is printed as well, for pytest to show if the test fails."""
    done = subprocess.run([VM, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    print(done.stdout, done.stderr, sep="\n")
    return done


def fresh_results(config: pytest.Config, suite: str) -> Path:
    """Return a suite's folder of results, with nothing in it from an earlier run."""
    group = f"{config.getoption('stack')}-{config.getoption('kernel')}"
    folder = CHECKOUT / "build/results" / group / suite
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def pair(
    config: pytest.Config, results: Path, *arguments: object
) -> "subprocess.CompletedProcess[str]":
    """Boot two guests with pytest's --kernel and --stack. Only guest 1 gets the debug kernel."""
    kernel = config.getoption("kernel")
    return vm(
        *("pair", "--kernel", kernel, "--stack", config.getoption("stack"), "--results", results),
        *(["--kmemleak", "--peer-kernel", "6.12"] if kernel.endswith("debug") else ["--poison"]),
        *("--env", f"PYTHONPATH={CHECKOUT}/tests", *arguments),
    )
