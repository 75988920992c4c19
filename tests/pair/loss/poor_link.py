# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What each of two guests does: over each link named on the command line, 500 connections out
and 500 in, side by side.

This only records, in $HAWSER_RESULTS/LINK-GUEST.json. test_loss.py judges.
"""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

from links import CONNECTS_PER_GUEST, LINKS, PATIENCE
from pysupport import objects
from pysupport.commands import run
from pysupport.counters import read_counters
from pysupport.devices import SoftDevice
from pysupport.pair import ADDRESS, GUEST, PEER, Line
from pysupport.ucm import Channel

PORT = 7610
NETDEV = "hw0"
DEVICE = SoftDevice("rxe0", NETDEV)
FAILURES = {"CONNECT_ERROR", "UNREACHABLE", "REJECTED"}
RESULTS = Path(os.environ["HAWSER_RESULTS"])

# A line for each quiet spell, to show what a slow run is waiting for.
PROGRESS = (RESULTS / f"progress-{GUEST}").open("w", buffering=1)

barrier = Line(timeout=PATIENCE).barrier


def pin_neighbour():
    """ARP gives up after three tries, which is no failure of a connection manager."""
    (entry,) = json.loads(run("ip", "-json", "neighbour", "show", PEER))
    run("ip", "neighbour", "replace", PEER, "lladdr", entry["lladdr"], "dev", NETDEV)


class Ends:
    """This guest's ids, and the events of each."""

    def __init__(self, channel):
        self.channel = channel
        self.clients = [channel.routed(ADDRESS, PEER, PORT) for _ in range(CONNECTS_PER_GUEST)]
        self.histories = {client: [] for client in self.clients}

    def handle_event(self):
        event = self.channel.next_event()
        history = self.histories.setdefault(event.id, [])
        history.append(f"{event.name}({event.status})" if event.status else event.name)
        if event.name == "CONNECT_REQUEST":
            event.id.accept()
        elif event.name == "CONNECT_RESPONSE":
            event.id.establish()
        elif event.name == "DISCONNECTED":
            event.id.disconnect()
        return event

    def begin_each(self, ids, begin, goals):
        """Return the seconds until every id has reached a goal or failed, or patience is up."""
        began = time.monotonic()
        waiting = list(reversed(ids))
        finished = set()
        while len(finished) < 2 * CONNECTS_PER_GUEST and time.monotonic() < began + PATIENCE:
            if self.channel.has_event(0 if waiting else 1):
                event = self.handle_event()
                if event.name in goals | FAILURES:
                    finished.add(event.id)
            elif waiting:
                begin(waiting.pop())
            else:
                print(f"{time.monotonic() - began:.0f} s: {len(finished)} done", file=PROGRESS)
        return round(time.monotonic() - began, 1)

    def connect(self):
        goals = {"CONNECT_RESPONSE", "ESTABLISHED"}
        return self.begin_each(self.clients, lambda end: end.connect(), goals)

    def disconnect(self):
        """Guest 1 ends them all, as client and as server. For a quarter, guest 2 does so too."""
        ids = list(self.histories)
        begun = ids if GUEST == 1 else ids[::4]
        return self.begin_each(begun, lambda end: end.disconnect(), {"TIMEWAIT_EXIT"})

    def drain(self):
        while self.channel.has_event(0.25):
            self.handle_event()


def play(link):
    baseline = objects.object_counts()
    with Channel() as channel:
        channel.listener(ADDRESS, PORT)
        ends = Ends(channel)
        before = read_counters(DEVICE)
        run("tc", "qdisc", "add", "dev", NETDEV, "root", "netem", *LINKS[link].split())
        barrier()
        connect_seconds = ends.connect()
        # A DREQ that came in place of a lost RTU would leave out that transition altogether.
        barrier()
        disconnect_seconds = ends.disconnect()
        barrier()
        ends.drain()
        (qdisc,) = json.loads(run("tc", "-json", "-statistics", "qdisc", "show", "dev", NETDEV))
        run("tc", "qdisc", "delete", "dev", NETDEV, "root")
        barrier()
        record = {
            "histories": Counter(" ".join(events) for events in ends.histories.values()),
            "seconds": [connect_seconds, disconnect_seconds],
            "qdisc": qdisc,
            "counters": {name: now - before[name] for name, now in read_counters(DEVICE).items()},
        }
        (RESULTS / f"{link}-{GUEST}.json").write_text(json.dumps(record))
    objects.expect_back_at(baseline)


run("modprobe", "sch_netem")
pin_neighbour()
for name in sys.argv[1:]:
    play(name)
