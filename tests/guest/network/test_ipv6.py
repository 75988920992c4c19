# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""IPv6 over RoCE, with global and link-local addresses."""

import errno

import pytest

from pysupport import ucm
from pysupport.devices import soft_device
from pysupport.rping import ping
from pysupport.wire import End, join, wire

ONE, OTHER = "2001:db8::1", "2001:db8::2"
PORT = 7000


def check_ends(client, child, source, destination):
    ours, theirs = client.route(), child.route()
    gids = tuple(address.partition("%")[0] for address in (source, destination))
    assert (ours.source_gid, ours.destination_gid) == gids
    assert (theirs.destination_gid, theirs.source_gid) == gids
    assert ours.source[0] == source
    # A request carries no scope, so the accepted id's addresses have none.
    assert (theirs.destination, theirs.source) == ((gids[0], ours.source[1]), (gids[1], PORT))


def test_global_addresses(clients, servers):
    with soft_device("rxe1", f"{ONE}/64", f"{OTHER}/64"):
        servers.listener(OTHER, PORT)
        client = clients.routed(ONE, OTHER, PORT)
        check_ends(client, ucm.connect(client, servers), ONE, OTHER)
        ping(ONE, OTHER)


def test_link_local_addresses_across_a_link(clients, servers):
    with wire() as (left, right):
        join(End(left, left.netdev, "fe80::1"), End(right, right.netdev, "fe80::2"))
        source, destination = f"fe80::1%{left.netdev}", f"fe80::2%{right.netdev}"
        servers.listener(destination, PORT)
        client = clients.routed(source, f"fe80::2%{left.netdev}", PORT)
        check_ends(client, ucm.connect(client, servers), source, destination)


def test_rping_on_a_link_local_address():
    with soft_device("rxe1", "fe80::1/64") as device:
        ping(f"fe80::1%{device.netdev}", f"fe80::1%{device.netdev}")


def test_a_link_local_address_needs_a_scope(servers):
    with soft_device("rxe1", "fe80::1/64") as device:
        listener = servers.create_id()
        with pytest.raises(OSError) as refusal:
            listener.bind("fe80::1", PORT)
        assert refusal.value.errno == errno.EINVAL
        listener.bind(f"fe80::1%{device.netdev}", PORT)
