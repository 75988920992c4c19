# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Deadlines. Each is given for a fast machine and stretched by $HAWSER_SLOWDOWN."""

import time
from collections.abc import Callable
from typing import TypeVar

from .environment import SLOWDOWN

T = TypeVar("T")


def scaled(seconds: float) -> float:
    return seconds * SLOWDOWN


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = 15) -> T:
    """Poll condition and return its first true value; fail the test if none comes."""
    deadline = time.monotonic() + scaled(timeout)
    while True:
        last_try = time.monotonic() > deadline
        if value := condition():
            return value
        if last_try:
            raise AssertionError(f"gave up after {scaled(timeout):g} s waiting for {what}")
        time.sleep(0.05)
