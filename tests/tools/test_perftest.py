# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""perftest, unmodified, with its QPs connected by rdma_cm (-R)."""

import re

import pytest

from pysupport.commands import run
from pysupport.environment import ADDRESS
from pysupport.servers import server


@pytest.mark.parametrize("program", ["ib_send_bw", "ib_write_bw", "ib_read_lat"])
def test_perftest(program):
    common = [program, "-R", "-F", "-d", "rxe0", "-s", 1024, "-n", 20]
    with server(*common) as listener:
        output = run(*common, ADDRESS)
        listener.finish()
    assert re.search(r"rdma_cm QPs\s*: ON", output), output
    assert re.search(r"^ 1024 +20 +\d", output, re.MULTILINE), output
