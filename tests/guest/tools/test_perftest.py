# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""perftest, unmodified, with its QPs connected by rdma_cm (-R)."""

import re

import pytest

from pysupport.commands import Background
from pysupport.environment import ADDRESS, BIN
from pysupport.servers import server, wait_until_idle


@pytest.mark.parametrize("program", ["ib_send_bw", "ib_write_bw", "ib_read_lat"])
def test_perftest(program):
    """The client is held before each of its two connects, until the server listens.

    The server opens its second listener only after it has told the client to go ahead, and a
    client that is rejected crashes as it tries again.
    """
    common = [program, "-R", "-F", "-d", "rxe0", "-s", 1024, "-n", 20]
    held = ["env", f"LD_PRELOAD={BIN / 'hold_connect.so'}"]
    with server(*common) as listener, Background(*held, *common, ADDRESS) as client:
        for _ in range(2):
            client.wait_for_stop()
            wait_until_idle(listener)
            client.resume()
        output = client.finish()
        listener.finish()
    assert re.search(r"rdma_cm QPs\s*: ON", output), output
    assert re.search(r"^ 1024 +20 +\d", output, re.MULTILINE), output
