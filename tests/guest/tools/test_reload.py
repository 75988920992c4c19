# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The modules unload and load again, with a device plugged in throughout."""

from pathlib import Path

from pysupport import modules, objects
from pysupport.commands import attempt, run
from pysupport.environment import ADDRESS, STACK
from pysupport.rping import ping
from pysupport.servers import server

NODE = Path("/dev/infiniband/rdma_cm")


def test_unload_and_reload():
    for _ in range(2):
        ping(ADDRESS, ADDRESS)  # so that the unload meets a connection in timewait
        try:
            modules.unload_cm()
            assert [modules.owner(module) for module in modules.CM_MODULES] == [None] * 3
            assert not NODE.exists()
            assert not objects.DEBUGFS.exists()
        finally:
            modules.load_cm()
        assert [modules.owner(module) for module in modules.CM_MODULES] == [STACK] * 3
    ping(ADDRESS, ADDRESS)


def test_an_open_file_keeps_the_module_loaded():
    with server("rping", "-s", "-C", 1) as listener:
        status, output = attempt("rmmod", "rdma_ucm")
        assert status != 0
        assert "in use" in output
        run("rping", "-c", "-C", 1, "-a", ADDRESS)
        listener.finish()
