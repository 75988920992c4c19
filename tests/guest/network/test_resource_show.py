# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`rdma resource show cm_id`, for which ib_core reads rdma_cm's private struct."""

import os
from pathlib import Path

import pytest

from pysupport import nvme, ucm
from pysupport.checked_io import backing_file
from pysupport.loading import loaded
from pysupport.waiting import wait_until
from pysupport.wire import LEFT, RIGHT, wire
from resources import shown_ids

PORT = 7000


@pytest.fixture(autouse=True)
def devices():
    with wire():
        yield


def check(entry, **fields):
    expected = {name.replace("_", "-"): value for name, value in fields.items()}
    assert {name: entry.get(name) for name in expected} == expected


def this_process():
    return {"pid": os.getpid(), "comm": Path("/proc/self/comm").read_text().strip()}


def test_each_step_of_a_connection(clients, servers):
    client, listener = clients.create_id(), servers.create_id()
    assert not shown_ids("left") and not shown_ids("right")

    listening = f"{RIGHT}:{PORT}"
    listener.bind(RIGHT, PORT)
    check(*shown_ids("right"), state="ADDR_BOUND", src_addr=listening, port=1, **this_process())
    listener.listen()
    check(*shown_ids("right"), state="LISTEN", src_addr=listening, ps="TCP")

    client.resolve_address(LEFT, RIGHT, PORT)
    calling = f"{LEFT}:{client.route().source[1]}"
    ends = {"src_addr": calling, "dst_addr": listening}
    check(*shown_ids("left"), state="ADDR_RESOLVED", **ends, **this_process())
    client.resolve_route()
    check(*shown_ids("left"), state="ROUTE_RESOLVED", **ends)

    child = ucm.connect(client, servers)
    check(*shown_ids("left"), state="CONNECT", lqpn=client.qp_number, qp_type="RC", **ends)
    listener.destroy()
    ends = {"src_addr": listening, "dst_addr": calling}
    check(*shown_ids("right"), state="CONNECT", lqpn=child.qp_number, **ends, **this_process())

    ucm.disconnect(client, child)
    check(*shown_ids("left"), state="DISCONNECT")
    client.destroy()
    child.destroy()
    assert not shown_ids("left") and not shown_ids("right")


def test_a_wildcard_listener_shows_on_each_device(servers):
    servers.listener("0.0.0.0", PORT)
    for device in "left", "right":
        check(*shown_ids(device), state="LISTEN", src_addr=f"0.0.0.0:{PORT}", **this_process())


def test_kernel_ids_carry_their_modules_name(tmp_path):
    with loaded("nvmet_rdma", "nvme_rdma"), nvme.target(RIGHT, backing_file(tmp_path)):
        with nvme.Controller(RIGHT, host_traddr=LEFT, nr_io_queues=1):
            hosts, targets = shown_ids("left"), shown_ids("right")
        wait_until(lambda: not shown_ids("left"), "the host's ids to go")
    assert [entry["state"] for entry in hosts] == ["CONNECT"] * 2  # admin and I/O
    assert sorted(entry["state"] for entry in targets) == ["CONNECT", "CONNECT", "LISTEN"]
    for entries, module in (hosts, "nvme_rdma"), (targets, "nvmet_rdma"):
        for entry in entries:
            check(entry, comm=module, pid=None)
