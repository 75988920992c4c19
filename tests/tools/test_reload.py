# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The modules unload and load again, with a device plugged in throughout."""

from pathlib import Path

from pysupport import modules, objects
from pysupport.commands import attempt, run
from pysupport.environment import ADDRESS, STACK
from pysupport.servers import server

NODE = Path("/dev/infiniband/rdma_cm")


def connect_once():
    with server("rdma_server") as listener:
        assert "rdma_client: end 0" in run("rdma_client", "-s", ADDRESS)
        listener.finish()


def test_unload_and_reload():
    for _ in range(2):
        connect_once()  # so that the unload meets a connection in timewait
        try:
            modules.unload_cm()
            assert [modules.owner(module) for module in modules.CM_MODULES] == [None] * 3
            assert not NODE.exists()
            assert not objects.DEBUGFS.exists()
        finally:
            modules.load_cm()
        assert [modules.owner(module) for module in modules.CM_MODULES] == [STACK] * 3
    connect_once()


def test_an_open_file_keeps_the_module_loaded():
    with server("rdma_server") as listener:
        status, output = attempt("rmmod", "rdma_ucm")
        assert status != 0
        assert "in use" in output
        run("rdma_client", "-s", ADDRESS)
        listener.finish()
