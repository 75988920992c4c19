# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser list` shows each id once, with what both modules know of it."""

import ctypes
import errno
import os
import struct

import pytest

from inspect_support import NAME, SAFE_NAME, ask, changed, consumer, listed, loaded, start_connect
from pysupport import ucm
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.objects import DEBUGFS, expect_back_at, object_counts
from pysupport.stress_run import hawser
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only


def test_a_connection_and_its_listener(clients, servers):
    servers.listener(SECOND_ADDRESS, 7630, backlog=5)
    client = clients.routed(ADDRESS, SECOND_ADDRESS, 7630)
    child = ucm.connect(client, servers)

    listener, *ends = listed("--port", 7630)
    active, passive = sorted(ends, key=lambda end: end["passive"])
    assert (listener["state"], listener["backlog"]) == ("LISTEN", {"unread": 0, "limit": 5})
    for end, own, other in (active, client, child), (passive, child, client):
        assert (end["state"], end["device"]) == ("ESTABLISHED", "rxe0")
        assert (end["local"]["host"], end["local"]["port"]) == own.route().source
        assert (end["peer"]["host"], end["peer"]["port"]) == own.route().destination
        assert (end["qpn"], end["peer_qpn"]) == (own.qp_number, other.qp_number)
        assert end["owner"]["pid"] == os.getpid()
    assert "REQ_SENT" in active["history"] and "REQ_RCVD" in passive["history"]


def test_backlog_shares_resends_and_age(clients, servers):
    servers.listener(ADDRESS, 7631)
    servers.listener(SECOND_ADDRESS, 7631)
    servers.listener("0.0.0.0", 7632, backlog=1)
    assert [one["shares"] for one in listed("--port", 7631)] == [2, 2]

    start_connect(clients, 7632)
    start_connect(clients, 7632)
    (waiting,) = wait_until(
        lambda: [one for one in listed("--state", "req_sent") if one["resends"] > 1], "two resends"
    )
    assert waiting["peer"]["port"] == 7632 and 100 <= waiting["age_ms"] < 600_000
    (wildcard,) = listed("--state", "listen", "--port", 7632)
    assert (wildcard["device"], wildcard["shares"]) == (None, 1)
    assert wildcard["backlog"] == {"unread": 1, "limit": 1}


def test_a_listener_of_ib_ucm():
    with loaded("ib_ucm"), open("/dev/infiniband/ucm0", "r+b", buffering=0) as file:
        handle = ctypes.c_uint32()
        file.write(struct.pack("IHHQQ", 0, 16, 4, 1, ctypes.addressof(handle)))
        file.write(struct.pack("IHH8s8xI4x", 3, 24, 0, (0x7633).to_bytes(8), handle.value))
        (listener,) = listed("--owner", os.getpid())
    assert (listener["layer"], listener["local"]["service_id"]) == ("ib_cm", "0x7633")
    assert listener["backlog"] == {"unread": 0, "limit": 1024}


def test_a_modules_references():
    with consumer() as call:
        handle = call("IB_CREATE")
        call("IB_GET", handle)
        (held,) = listed("--owner", "hawser-consumer")
        call("IB_PUT", handle)
    assert (held["layer"], held["state"], held["references"]) == ("ib_cm", "IDLE", 2)


def test_a_process_name_stays_text(clients, servers):
    with changed("/proc/self/comm", NAME):
        servers.listener(ADDRESS, 7634)
        start_connect(clients, 7635).expect("REJECTED")
        assert listed("--port", 7634)[0]["owner"]["process"] == SAFE_NAME
        table = hawser("list", "--port", "7634", "--owner", NAME).stdout
    # The history has its own copy of the name.
    (failure,) = ask("why", "--port", 7635, "--owner", NAME)["failures"]
    assert failure["owner"] == {"pid": os.getpid(), "process": SAFE_NAME, "module": None}
    for text in table, hawser("why", "--port", "7635").stdout:
        assert f"{SAFE_NAME}[{os.getpid()}]" in text
        assert text.replace("\n", "").isprintable()
    assert len(table.splitlines()) == 2


def test_the_kernel_skips_what_a_query_leaves_out(clients, servers):
    servers.listener(ADDRESS, 7636)
    ucm.connect(clients.routed(ADDRESS, ADDRESS, 7636), servers)

    def lines(module, *query):
        with open(DEBUGFS / module / "connections", "r+b", buffering=0) as file:
            for term in query:
                file.write(term.encode())
            return len(file.readall().splitlines())

    for term in "port=7636", "device=rxe0", f"owner={os.getpid()}", "network=::ffff:192.0.2.0/120":
        assert lines("rdma_cm", term) == 3
    for term in "port=7637", "device=rxe", "owner=nobody", "network=::/96", "states=CONNECT":
        assert lines("rdma_cm", term) == 0
    assert lines("rdma_cm", "states=IDLE,ESTABLISHED") == lines("ib_cm", "states=ESTABLISHED") == 2
    assert lines("ib_cm", "states=ESTABLISHED", "alone=1") == 0
    for term in "port=70000", "network=::/129", "network=x/1", "colour=red", "port", "x" * 5000:
        with pytest.raises(OSError) as error:
            lines("rdma_cm", term)
        assert error.value.errno == errno.EINVAL


@pytest.mark.parametrize("name", ["ids", "connections"])
@pytest.mark.parametrize("module", ["rdma_cm", "ib_cm"])
def test_a_paused_reader_keeps_no_dead_id(servers, module, name):
    """An id of rdma_cm would keep its network namespace too."""
    for port in 7637, 7638:
        servers.listener(ADDRESS, port)
    before = object_counts()
    with open(DEBUGFS / module / name, "rb", buffering=0) as file:
        with ucm.Channel() as doomed:
            for port in range(7700, 7720):
                doomed.listener(ADDRESS, port)
            servers.ids[max(servers.ids)].destroy()
            servers.listener(ADDRESS, 7638)
            text = file.read(1)
        expect_back_at(before)
        assert object_counts().get("ib_cm/lingering", 0) <= before.get("ib_cm/lingering", 0)
        text += file.readall()
    # It goes on where it was, with the ids that are left.
    assert len([line for line in text.splitlines() if b"LISTEN" in line]) == 2
