# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The trace systems ib_cma and rdma_cma follow a connection from start to end."""

import re
from pathlib import Path

import pytest

from pysupport import ucm
from pysupport.deviations import deviates
from pysupport.environment import ADDRESS

SYSTEMS = ("ib_cma", "rdma_cma")
PORT = 7000


@pytest.fixture
def tracing(tracefs):
    switches = [Path(tracefs, "events", system, "enable") for system in SYSTEMS]
    try:
        for switch in switches:
            switch.write_text("1")
        yield tracefs
    finally:
        for switch in filter(Path.exists, switches):
            switch.write_text("0")


def records(tracing):
    """Return {tracepoint: the text of all its records}."""
    found = {}
    for name, text in re.findall(r"\d\.\d+: (\w+): (.*)", (tracing / "trace").read_text()):
        found[name] = f"{found.get(name, '')}{text}\n"
    return found


def test_a_connection_is_traced(tracing, clients, servers):
    servers.listener(ADDRESS, PORT)
    client = clients.routed(ADDRESS, ADDRESS, PORT)
    ucm.disconnect(client, ucm.connect(client, servers))

    messages = ("req", "rep", "rtu", "dreq", "drep")
    if deviates("tracepoints"):
        expected = {
            "cm_id_attach": ["rxe0"],
            "cm_event": ["address resolved", "connect request", "established", "disconnected"],
            "cm_state": ["LISTEN", "CONNECT"],
            "icm_transition": ["REQ_SENT", "REQ_RCVD", "ESTABLISHED", "TIMEWAIT"],
            "icm_send": messages,
            "icm_receive": messages,
        }
    else:
        expected = {
            "cm_id_attach": ["rxe0"],
            "cm_event_handler": ["ADDR_RESOLVED", "CONNECT_REQUEST", "ESTABLISHED", "DISCONNECTED"],
            **{f"icm_send_{message}": ["local_id"] for message in messages},
        }
    found = records(tracing)
    for name, words in expected.items():
        missing = [word for word in words if not re.search(rf"\b{word}\b", found.get(name, ""))]
        assert not missing, f"{name} never showed {missing} in {found}"
