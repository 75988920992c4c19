# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""RoCE on a VLAN of the device's netdev, across a link."""

import socket

import pytest

from pysupport import ucm
from pysupport.commands import run
from pysupport.rping import ping
from pysupport.waiting import scaled
from pysupport.wire import LEFT, RIGHT, End, join, wire

TAGGED_LEFT, TAGGED_RIGHT = "203.0.113.1", "203.0.113.2"
PORT = 7000
ETH_P_IP = 0x0800
ROCE_PORT = 4791


@pytest.fixture
def vlan():
    """The VLANs go when the netdevs under them do."""
    with wire() as (left, right):
        for device in left, right:
            name = f"{device.name}.7"
            run("ip", "link", "add", name, "link", device.netdev, "up", "type", "vlan", "id", 7)
        join(End(left, "left.7", TAGGED_LEFT), End(right, "right.7", TAGGED_RIGHT))
        yield


def test_rping(vlan):
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as capture:
        capture.bind(("right.7", ETH_P_IP))
        capture.settimeout(scaled(15))
        ping(TAGGED_LEFT, TAGGED_RIGHT)
        packet = capture.recv(2048)
    assert socket.inet_ntoa(packet[12:16]) == TAGGED_LEFT
    assert int.from_bytes(packet[22:24]) == ROCE_PORT


def test_a_request_reaches_the_listener_of_its_own_vlan(vlan, clients, servers):
    with ucm.Channel() as untagged:
        untagged.listener(RIGHT, PORT)
        servers.listener(TAGGED_RIGHT, PORT)
        for channel, source, destination in (
            (servers, TAGGED_LEFT, TAGGED_RIGHT),
            (untagged, LEFT, RIGHT),
        ):
            route = ucm.connect(clients.routed(source, destination, PORT), channel).route()
            assert route.source_gid == f"::ffff:{destination}"
            assert route.destination_gid == f"::ffff:{source}"
