# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What is measured, and in which guests."""

from collections.abc import Callable
from dataclasses import dataclass

from hawser_vm.versions import numbers

BOTH = ("stock", "hawser")
MIXED = ("hawser/stock", "stock/hawser")

# The bursts that, with the large one of the part "storm", make the plot.
CURVE = (1000, 2000, 4000, 8000)

# rxe works in network namespaces from this release on.
NAMESPACES_SINCE = (7, 1)

# For parts in which the stacks are close, since a single round is off by a quarter.
CLOSE_ROUNDS = 11


@dataclass(frozen=True)
class Part:
    """One run of `hawser bench`. Its report is NAME.json."""

    name: str
    workloads: tuple[tuple[str, int], ...]
    stacks: tuple[str, ...] = BOTH
    pair: bool = False
    loss_percent: int = 0
    memory: int = 2048
    rounds: int = 5
    counted_rounds: int = 1  # More where a stack's random choices change its time.
    namespaces: bool = False
    on_request: bool = False  # It takes too long, or too much memory, for every run.

    def obstacle(self, counted: bool, before: Callable[[tuple[int, int]], bool]) -> str | None:
        """Say why the part cannot run. `before` tells whether the kernel is older than a series."""
        if self.pair and counted:
            return "needs two guests, whose instructions cannot be counted"
        if self.namespaces and before(NAMESPACES_SINCE):
            return "needs Linux {}.{} or later".format(*NAMESPACES_SINCE)
        return None


PARTS = (
    Part(
        "small",
        (
            ("serial", 300),
            ("floor-serial", 300),
            ("floor-window", 2000),
            ("serial-qp", 50),
            ("burst-qp", 200),
            ("cmtime", 200),
            ("binds", 20000),
            ("listeners", 10000),
        ),
        rounds=CLOSE_ROUNDS,
        counted_rounds=7,
    ),
    Part("recovery", (("lost-req", 1), ("lost-req-new", 1), ("backlog", 64)), counted_rounds=21),
    Part("storm", (("burst", 16000),)),
    Part("teardown", (("removal", 16000), ("unread", 20000)), counted_rounds=3),
    Part("curve", tuple(("burst", count) for count in CURVE), rounds=1),
    Part("scale", (("spread", 10000), ("spread", 100000)), ("hawser",), memory=8192, rounds=1),
    Part(
        "hosts",
        (("fan-in", 16000), ("restart", 16000), ("all-to-all", 16000)),
        rounds=3,
        namespaces=True,
    ),
    Part(
        "million",
        (("hold", 10000), ("hold", 1000000)),
        ("hawser",),
        memory=16384,
        rounds=1,
        on_request=True,
    ),
    Part(
        "pair",
        (("serial", 200), ("burst", 1000), ("burst-qp", 100)),
        BOTH + MIXED,
        pair=True,
        rounds=CLOSE_ROUNDS,
    ),
    Part("lossy", (("connect", 1000),), pair=True, loss_percent=1),
)


def is_before(release: str, series: tuple[int, int]) -> bool:
    return numbers(release) < series


def scaled(count: int, divisor: int) -> int:
    return max(count // divisor, 1)
