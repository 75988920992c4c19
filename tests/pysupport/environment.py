# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What scripts/vm tells the tests about their guest."""

import os
import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BIN = CHECKOUT / "build/user/bin"

KERNEL = os.environ.get("HAWSER_KERNEL", "")
SMALL_KERNEL = "HAWSER_SMALL_KERNEL" in os.environ
SERIES = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
STACK = os.environ.get("HAWSER_STACK", "")
STRICT = os.environ.get("HAWSER_STRICT") == "1"  # expect Hawser's side of a deviation on stock too
SLOWDOWN = float(os.environ.get("HAWSER_SLOWDOWN", "1"))
IN_GUEST = bool(KERNEL and STACK)

# The addresses of rxe0, the device that a guest starts with.
ADDRESS = "192.0.2.1"
SECOND_ADDRESS = "192.0.2.2"
