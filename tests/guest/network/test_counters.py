# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The per-port message counters in sysfs."""

import pytest

from pysupport import ucm
from pysupport.counters import read_counter, read_counters
from pysupport.waiting import wait_until
from pysupport.wire import LEFT, RIGHT, wire

GROUPS = ("cm_tx_msgs", "cm_tx_retries", "cm_rx_msgs", "cm_rx_duplicates")
MESSAGES = "req mra rej rep rtu dreq drep sidr_req sidr_rep lap apr".split()
PORT = 7000


@pytest.fixture
def devices():
    with wire() as devices:
        yield devices


def test_a_new_port_has_every_counter_at_zero(devices):
    expected = {f"{group}/{message}": 0 for group in GROUPS for message in MESSAGES}
    assert read_counters(devices[0]) == expected


def test_each_message_counts_at_its_sender_and_its_receiver(devices, clients, servers):
    left, right = devices
    servers.listener(RIGHT, PORT)
    rejected = clients.routed(LEFT, RIGHT, PORT)
    rejected.connect()
    servers.expect("CONNECT_REQUEST").id.reject()
    rejected.expect("REJECTED")
    client = clients.routed(LEFT, RIGHT, PORT)
    ucm.disconnect(client, ucm.connect(client, servers))

    def settled(sender, receiver, expected):
        """A send counts only when it has finished. A slow machine may add resends and MRAs."""
        sent, received = read_counters(sender), read_counters(receiver)
        return all(
            sent[f"cm_tx_msgs/{message}"] == received[f"cm_rx_msgs/{message}"]
            and sent[f"cm_tx_msgs/{message}"] - sent[f"cm_tx_retries/{message}"]
            == expected.get(message, 0)
            for message in MESSAGES
            if message != "mra"
        )

    wait_until(lambda: settled(left, right, {"req": 2, "rtu": 1, "dreq": 1}), "left's counts")
    wait_until(lambda: settled(right, left, {"rej": 1, "rep": 1, "drep": 1}), "right's counts")


def test_a_slow_server_shows_as_retries_and_duplicates(devices, clients, servers):
    left, right = devices
    servers.listener(RIGHT, PORT)
    client = clients.routed(LEFT, RIGHT, PORT)
    client.connect()
    wait_until(lambda: read_counter(left, "cm_rx_msgs/mra"), "an MRA for the resent REQ", 30)
    ucm.accept(client, servers)

    retries = wait_until(lambda: read_counter(left, "cm_tx_retries/req"), "the retry's count")
    assert read_counter(left, "cm_tx_msgs/req") == 1 + retries
    assert read_counter(right, "cm_rx_msgs/req") == 1 + retries
    assert read_counter(right, "cm_rx_duplicates/req") == retries
