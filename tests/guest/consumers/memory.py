# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Make the whole guest short of memory, so that whoever allocates has to reclaim."""

import itertools
import mmap
import multiprocessing
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pysupport.waiting import wait_until

MIB = 1 << 20
# What stays free beyond the watermarks, until the churn takes it.
HEADROOM = 32 * MIB
MADV_POPULATE_WRITE = 23


class Zone(NamedTuple):
    """In bytes. Both marks include what the zone keeps back from ordinary allocations."""

    free: int
    low: int  # below this, the kernel starts to reclaim
    high: int  # and above this, it stops


def zones() -> list[Zone]:
    found = []
    for text in Path("/proc/zoneinfo").read_text().split("Node ")[1:]:
        free, low, high = (
            int(re.search(rf"^ +{name} +(\d+)$", text, re.MULTILINE)[1])
            for name in ("pages free", "low", "high")
        )
        kept = max(map(int, re.search(r"protection: \((.*)\)", text)[1].split(",")))
        found.append(Zone(*(pages * mmap.PAGESIZE for pages in (free, low + kept, high + kept))))
    return found


def at_the_watermarks() -> bool:
    return all(zone.free <= zone.low for zone in zones())


def tasks() -> dict[str, int]:
    """Return a process id for each name."""
    found = {}
    for file in Path("/proc").glob("[0-9]*/comm"):
        with suppress(OSError):  # it has ended
            found[file.read_text().strip()] = int(file.parent.name)
    return found


def _churn() -> None:
    """Keep taking pages that the kernel may reclaim. With no swap, it has few others."""
    area = mmap.mmap(-1, 1024 * MIB, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # the kernel has no huge pages
        area.madvise(mmap.MADV_NOHUGEPAGE)
    for offset in itertools.cycle(range(0, len(area), MIB)):
        area.madvise(MADV_POPULATE_WRITE, offset, MIB)
        area.madvise(mmap.MADV_FREE, offset, MIB)


@contextmanager
def shortage() -> Iterator[None]:
    """Pin nearly all free memory, and use up the rest faster than kswapd can free it."""
    with ExitStack() as undo:
        ballast = os.memfd_create("ballast")
        undo.callback(os.close, ballast)
        spare = sum(max(zone.free - zone.high, 0) for zone in zones())
        os.posix_fallocate(ballast, 0, spare - HEADROOM)

        churn = multiprocessing.get_context("fork").Process(target=_churn, daemon=True)
        churn.start()
        undo.callback(churn.join)
        undo.callback(churn.kill)

        # On one CPU with the churn, and at the lowest priority, kswapd cannot keep up.
        kswapd = tasks()["kswapd0"]
        undo.callback(os.sched_setaffinity, kswapd, os.sched_getaffinity(kswapd))
        undo.callback(os.setpriority, os.PRIO_PROCESS, kswapd, 0)
        os.setpriority(os.PRIO_PROCESS, kswapd, 19)
        for pid in kswapd, churn.pid:
            os.sched_setaffinity(pid, {0})

        wait_until(at_the_watermarks, "free memory to fall to the watermarks")
        yield
        assert churn.is_alive(), "the shortage ended early"
