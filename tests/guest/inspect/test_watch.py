# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser watch` follows connections, and leaves no trace instance behind."""

import json
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from inspect_support import changed, listed
from pysupport import ucm
from pysupport.commands import Background
from pysupport.environment import ADDRESS
from pysupport.stress_run import HAWSER, hawser

pytestmark = pytest.mark.hawser_only


def instances():
    return list(Path("/sys/kernel/debug/tracing/instances").iterdir())


@contextmanager
def watching(*options):
    with Background(HAWSER, "watch", *options) as watch:
        watch.wait_for_output("watching")
        yield watch


def test_a_connection_from_start_to_end(clients, servers):
    # Every line of the trace starts with a process's name, and this one poses as an event.
    forgery = "\n1: icm_drop: x"
    with watching("--json", "--messages") as watch, changed("/proc/self/comm", forgery):
        servers.listener(ADDRESS, 7640)
        client = clients.routed(ADDRESS, ADDRESS, 7640)
        child = ucm.connect(client, servers)
        (active,) = (one for one in listed("--state", "established") if not one["passive"])
        ucm.disconnect(client, child)
        watch.wait_for_output('"from":"DREQ_SENT","to":"TIMEWAIT"')
        watch.process.send_signal(signal.SIGINT)
        assert watch.wait() == 128 + signal.SIGINT
        events = [json.loads(line) for line in watch.output.splitlines()[1:]]
    assert not instances()

    def values(key, about):
        return [event[key] for event in events if event["id"] == about and key in event]

    main = ["REQ_SENT", "REP_RCVD", "ESTABLISHED", "DREQ_SENT", "TIMEWAIT"]
    states = dict.fromkeys(values("to", active["ib_cm_id"]))
    assert [state for state in states if state in main] == main
    assert values("event", active["rdma_cm_id"])[:2] == ["address resolved", "route resolved"]
    assert values("peer", active["rdma_cm_id"])[0] == f"{ADDRESS}:7640"
    assert values("device", active["rdma_cm_id"]) == ["rxe0"]
    assert {"req", "rep", "rtu", "dreq", "drep"} <= set(values("message", None))
    assert not [name for name in values("counter", None) if name.startswith("x")]
    for event in events:
        assert event["format_version"] == 1 and abs(event["time_us"] / 1e6 - time.time()) < 600


@pytest.mark.harness
def test_count_and_duration_end_it_and_a_killed_watch_is_cleared(servers):
    with watching():
        pass
    assert len(instances()) == 1
    assert hawser("watch", "--duration", "200ms").returncode == 0
    assert not instances()

    with watching("--count", "2") as watch:
        servers.listener(ADDRESS, 7641)
        lines = watch.finish().splitlines()[1:]
    assert len(lines) == 2 and any(line.endswith("IDLE -> ADDR_BOUND") for line in lines)
