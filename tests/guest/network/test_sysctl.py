# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""net.rdma_ucm.max_backlog."""

import errno
from pathlib import Path

import pytest

from pysupport.commands import attempt
from pysupport.counters import read_counter
from pysupport.deviations import deviates
from pysupport.waiting import wait_until
from pysupport.wire import LEFT, RIGHT, wire
from resources import shown_ids

SYSCTL = Path("/proc/sys/net/rdma_ucm/max_backlog")


@pytest.fixture(autouse=True)
def restore():
    before = SYSCTL.read_text()
    yield
    SYSCTL.write_text(before)


def test_the_default_survives_a_bad_value():
    with pytest.raises(OSError) as refusal:
        SYSCTL.write_text("many")
    assert refusal.value.errno == errno.EINVAL
    assert SYSCTL.read_text() == "1024\n"


def test_a_negative_value_is_refused():
    status, _ = attempt("sh", "-c", f"echo -1 >{SYSCTL}")
    refused = deviates("negative-backlog")
    assert (status != 0, SYSCTL.read_text()) == (refused, "1024\n" if refused else "-1\n")


def test_only_the_first_network_namespace_has_it():
    status, output = attempt("unshare", "--net", "ls", SYSCTL.parent.parent)
    assert status == 0
    assert "ipv4" in output.split() and "rdma_ucm" not in output.split()


def test_it_replaces_a_backlog_that_is_larger_or_zero(clients, servers):
    SYSCTL.write_text("2")
    backlogs = {7000: 100, 7001: 0, 7002: 1}
    expected = [7000, 7000, 7001, 7001, 7002]

    def queued():
        children = [entry for entry in shown_ids("right") if entry["state"] == "CONNECT"]
        return sorted(int(entry["src-addr"].partition(":")[2]) for entry in children)

    with wire() as (_, right):
        for port, backlog in backlogs.items():
            servers.listener(RIGHT, port, backlog)
        callers = [clients.routed(LEFT, RIGHT, port) for port in backlogs for _ in range(3)]
        for client in callers:
            client.connect()
        # By the time they are resent, the first requests have all been queued or dropped.
        wait_until(lambda: read_counter(right, "cm_rx_msgs/req") >= 2 * len(callers), "resends", 30)
        wait_until(lambda: queued() == expected, f"requests queued on ports {expected}")
        assert not clients.has_event()  # those left over are not rejected
