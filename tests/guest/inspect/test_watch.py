# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser watch` follows connections, and leaves no trace instance behind."""

import json
import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from inspect_support import changed, listed
from pysupport import modules, ucm
from pysupport.commands import Background
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.stress_run import HAWSER, hawser
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only


def instances():
    return list(Path("/sys/kernel/tracing/instances").iterdir())


@contextmanager
def watching(*options):
    with Background(HAWSER, "watch", *options) as watch:
        watch.wait_for_output("watching")
        yield watch


def ended(watch):
    """Return the lines of all that has happened until now."""
    watch.process.send_signal(signal.SIGINT)
    assert watch.wait(timeout=120) == 128 + signal.SIGINT
    return watch.output.splitlines()[1:]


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


@pytest.mark.harness
def test_filters(clients, servers):
    wanted = "--json", "--port", 7642, "--address", "192.0.2.2/31", "--owner", os.getpid()
    with watching(*wanted, "--device", "rxe0", "--state", "established") as watch:
        for host, port in (ADDRESS, 7642), (SECOND_ADDRESS, 7642), (SECOND_ADDRESS, 7643):
            servers.listener(host, port)
            ucm.connect(clients.routed(ADDRESS, host, port), servers)
        seen = [json.loads(line)["id"] for line in ended(watch)]
    both = listed(*wanted[1:], "--state", "established")
    assert len(both) == 2 and sorted(seen) == sorted(one["ib_cm_id"] for one in both)


@pytest.mark.harness
def test_it_follows_a_reload():
    with watching() as watch:
        modules.unload_cm()
        modules.load_cm()
        wait_until(lambda: watch.output.count(" loaded") == 2, "both modules to be seen")
        assert watch.output.count(" unloaded") == 2
        with ucm.Channel() as channel:
            channel.listener(ADDRESS, 7644)
        changes = [line.split()[1] for line in ended(watch) if line.endswith("-> LISTEN")]
    assert changes == ["rdma_cm", "ib_cm"]


@pytest.mark.harness
def test_no_event_of_a_burst_is_lost_and_list_shows_each_id_once(clients, servers):
    """The watchers are stopped meanwhile, which is worse than any speed of the burst."""
    count = 2000
    servers.listener(ADDRESS, 7645)
    with watching() as text, watching("--json") as data:
        text.pause()
        data.pause()
        for _ in range(count):
            ucm.connect(clients.routed(ADDRESS, ADDRESS, 7645), servers)
        text.resume()
        data.resume()
        lines, events = ended(text), [json.loads(line) for line in ended(data)]

    assert len(lines) == len(events) and "lost" not in {event["type"] for event in events}
    established = {event["id"] for event in events if event.get("to") == "ESTABLISHED"}
    assert len(established) == 2 * count
    shown = [one["ib_cm_id"] for one in listed("--state", "established")]
    assert sorted(shown) == sorted(established)
    assert Path("/sys/kernel/debug/hawser/ib_cm/ids").read_text().count(" ESTABLISHED") == 2 * count
