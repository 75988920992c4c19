# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Start scripts/vm, for the tests that run on the host."""

import subprocess
from pathlib import Path

from .environment import CHECKOUT

VM = CHECKOUT / "scripts/vm"


def vm(*arguments: object, cwd: Path = CHECKOUT) -> "subprocess.CompletedProcess[str]":
    """The output is printed as well, for pytest to show if the test fails."""
    done = subprocess.run([VM, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    print(done.stdout, done.stderr, sep="\n")
    return done
