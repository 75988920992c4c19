# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""1,000 connects and disconnects between two guests, over links that lose, repeat and reorder.

$HAWSER_LINKS chooses among those of links.py. Neighbour entries are static, so ARP has no part.
"""

import json
import os

import pytest

from links import CONNECTS_PER_GUEST, DEFAULT_LINKS, LINKS, PATIENCE
from pysupport.vm import fresh_results, pair

pytestmark = pytest.mark.host

CHOSEN = os.environ.get("HAWSER_LINKS", DEFAULT_LINKS).split(",")
assert set(CHOSEN) <= set(LINKS), f"HAWSER_LINKS takes some of {','.join(LINKS)}"

GUESTS = (1, 2)
MESSAGES = ("req", "rep", "rtu", "dreq", "drep")
CLIENT = "CONNECT_RESPONSE DISCONNECTED TIMEWAIT_EXIT"
SERVER = "CONNECT_REQUEST ESTABLISHED DISCONNECTED TIMEWAIT_EXIT"


@pytest.fixture(scope="module")
def results(request):
    folder = fresh_results(request.config, "loss")
    command = ("python3", "tests/pair/loss/poor_link.py", *CHOSEN)
    return folder, pair(request.config, folder, "--timeout", PATIENCE + 300, "--", *command)


@pytest.fixture(params=CHOSEN)
def link(request):
    return request.param


@pytest.fixture
def records(results, link):
    return {n: json.loads((results[0] / f"{link}-{n}.json").read_text()) for n in GUESTS}


def test_both_guests_end_cleanly(results):
    assert results[1].returncode == 0, results[1].stderr


@pytest.mark.parametrize("guest", GUESTS)
def test_every_id_has_one_event_for_each_transition(records, guest):
    assert records[guest]["histories"] == {CLIENT: CONNECTS_PER_GUEST, SERVER: CONNECTS_PER_GUEST}


# Each bound is over five standard deviations from what is expected.
@pytest.mark.parametrize("guest", GUESTS)
def test_the_link_was_as_poor_as_it_should_be(records, link, guest):
    qdisc, sent = records[guest]["qdisc"], records[guest]["counters"]
    received = records[3 - guest]["counters"]
    transmitted = sum(sent[f"cm_tx_msgs/{kind}"] for kind in MESSAGES)
    arrived = sum(received[f"cm_rx_msgs/{kind}"] for kind in MESSAGES)
    losing, duplicating = "loss" in LINKS[link], "duplicate" in LINKS[link]

    # netem counts a packet that jumps its queue as a requeue.
    assert qdisc["requeues"] > 0.15 * transmitted
    if losing:
        assert qdisc["drops"] > 0.05 * transmitted
        assert all(sent[f"cm_tx_retries/{kind}"] for kind in ("req", "rep"))
    if losing and not duplicating:
        assert 0.85 * transmitted < arrived < 0.95 * transmitted
    if duplicating:
        assert arrived + qdisc["drops"] > 1.05 * transmitted
        assert all(received[f"cm_rx_duplicates/{kind}"] for kind in ("req", "rep", "rtu"))
