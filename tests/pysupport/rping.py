# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Checked data over real queue pairs, by unmodified rping."""

import re

from .commands import run
from .servers import server

PINGS = 3


def ping(source: str, destination: str) -> None:
    """With -V rping compares what came back by RDMA with what it sent."""
    common = ("-V", "-C", PINGS, "-a", destination)
    with server("rping", "-s", *common) as listener:
        output = run("rping", "-c", "-v", "-I", source, *common)
        listener.finish()
    assert re.findall(r"rdma-ping-(\d+):", output) == [str(n) for n in range(PINGS)]
