# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What an id asks of the queues that all ids share. Calls are counted, and nothing is timed."""

import re
from contextlib import contextmanager

import pytest

from pysupport.commands import run
from pysupport.devices import soft_device
from pysupport.environment import ADDRESS, BIN
from pysupport.ucm import RDMA_PS_UDP

LOCAL, PEER, SILENT = "2001:db8::1", "2001:db8::8", "2001:db8::9"
PORT = 7000
MANY = 20


@contextmanager
def recording(tracefs, event, condition="0"):
    """Yield a function that returns the text of the event's records. A condition of 0 is none."""
    folder = tracefs / "events" / event
    (folder / "filter").write_text(condition)
    (folder / "enable").write_text("1")
    try:
        yield lambda: re.findall(rf" {folder.name}: (.*)", (tracefs / "trace").read_text())
    finally:
        (folder / "enable").write_text("0")
        (folder / "filter").write_text("0")


@pytest.fixture
def cancels(tracefs):
    """The calls of rdma_addr_cancel(), each of which searches all of the machine's lookups."""
    probes = tracefs / "kprobe_events"
    probes.write_text("p:hawser/cancel rdma_addr_cancel")
    try:
        with recording(tracefs, "hawser/cancel") as records:
            yield records
    finally:
        probes.write_text("")


@pytest.mark.distribution_kernel
def test_only_an_unanswered_lookup_is_cancelled(cancels, clients):
    with soft_device("rxe1", f"{LOCAL}/64", kind="veth") as device:
        run("ip", "neighbour", "add", PEER, "lladdr", "02:00:00:00:00:01", "dev", device.netdev)
        waiting = clients.create_id()
        waiting.start_lookup(LOCAL, SILENT, PORT, timeout_ms=600_000)
        for _ in range(MANY):
            client = clients.create_id()
            client.resolve_address(LOCAL, PEER, PORT)
            client.destroy()
        assert not cancels()
        waiting.destroy()
        assert cancels()


@pytest.mark.distribution_kernel
@pytest.mark.hawser_only
def test_nor_does_ib_ucm_cancel_an_answered_one(cancels):
    assert "PASSED  ] 1 test" in run(BIN / "ib_ucm_test", "--gtest_filter=Roce.RealQpsMoveData")
    assert not cancels()


def test_a_join_is_reported_by_one_worker_on_any_cpu(tracefs, clients):
    """An application that polls at a real-time priority leaves its own CPU to no worker."""
    member = clients.create_id(RDMA_PS_UDP)
    member.bind(ADDRESS)
    with recording(tracefs, "workqueue/workqueue_queue_work", 'workqueue == "rdma_cm"') as records:
        for host in range(MANY):
            member.join(f"233.252.0.{host}")
            member.expect("MULTICAST_JOIN")
        cpus = [int(record.rpartition("cpu=")[2]) for record in records()]
    assert set(cpus) == {-1}
    assert len(cpus) <= MANY
