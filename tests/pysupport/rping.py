# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Checked data over real queue pairs, by unmodified rping."""

import re

from .commands import run
from .environment import ADDRESS
from .servers import server

PINGS = 5


def ping(
    source: str | None,
    destination: str,
    *options: str,
    listen_on: str = "",
    serve_under: tuple[str, ...] = (),
) -> None:
    """With -V rping compares what came back by RDMA with what it sent.

    With no source the client is not bound. By default the server listens on the destination.
    """
    common = ("-V", "-C", PINGS, *options)
    bind = ("-I", source) if source else ()
    with server(*serve_under, "rping", "-s", "-a", listen_on or destination, *common) as listener:
        output = run("rping", "-c", "-v", *bind, "-a", destination, *common)
        listener.finish()
    assert re.findall(r"rdma-ping-(\d+):", output) == [str(n) for n in range(PINGS)]


if __name__ == "__main__":
    ping(None, ADDRESS)
