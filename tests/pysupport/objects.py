# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Hawser's live objects and counters, from debugfs. Stock has none."""

from contextlib import suppress
from pathlib import Path

from .waiting import wait_until

DEBUGFS = Path("/sys/kernel/debug/hawser")


def _read(file: Path) -> dict[str, int]:
    return {name: int(count) for name, count in map(str.split, file.read_text().splitlines())}


def counters(module: str = "ib_cm") -> dict[str, int]:
    return _read(DEBUGFS / module / "counters")


def object_counts() -> dict[str, int]:
    """Return {"module/name": count} for every kind of which some object lives."""
    return {
        f"{file.parent.name}/{name}": count
        for file in DEBUGFS.glob("*/objects")
        for name, count in _read(file).items()
        if count
    }


def expect_back_at(baseline: dict[str, int]) -> None:
    """Wait until the counts are the baseline's, but for what lingers by design."""

    def differences() -> list[str]:
        now = object_counts()
        return [
            f"{name} is {now.get(name, 0)}, was {baseline.get(name, 0)}"
            for name in sorted(now.keys() | baseline.keys())
            if now.get(name) != baseline.get(name) and not name.endswith("/lingering")
        ]

    with suppress(AssertionError):  # the differences say more than "gave up"
        wait_until(lambda: not differences(), "the object counts to settle")
    left = differences()
    assert not left, f"object counts did not return: {'; '.join(left)}"
