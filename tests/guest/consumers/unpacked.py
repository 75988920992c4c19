# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Programs from scripts/guest-packages.txt, which are unpacked and never installed."""

import os
from pathlib import Path


def command(program: str) -> tuple[object, ...]:
    """Return the words that run a program, given by its path inside its package."""
    root = Path(os.environ["HAWSER_GUEST_PACKAGES"])
    return "env", f"LD_LIBRARY_PATH={root}/usr/lib/x86_64-linux-gnu", root / program
