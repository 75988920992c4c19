# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Failover of an active-backup bond gives ADDR_CHANGE, if the bond's MAC address changes."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

from pysupport import ucm
from pysupport.commands import run
from pysupport.deviations import deviates
from pysupport.devices import SoftDevice, add_address
from pysupport.environment import ADDRESS

BONDED = "198.51.100.1"
MARKER = "203.0.113.99/24"
PORT = 7000
ACTIVE_LEG = Path("/sys/class/net/bond/bonding/active_slave")


def wait_for_gid_updates():
    """After a failover ib_core deletes the bond's GIDs and adds them again, in the background.

    It makes all such updates in order, so a later one on another device marks the end.
    """
    add_address("hw0", MARKER)
    try:
        SoftDevice("rxe0", "hw0").wait_for_gid(MARKER)
    finally:
        run("ip", "address", "delete", MARKER, "dev", "hw0")


@contextmanager
def bond(fail_over_mac):
    """Yield a function that fails over. With "active", the bond takes its new leg's address."""
    run("modprobe", "bonding", "max_bonds=0")
    with ExitStack() as undo:
        mode = ("mode", "active-backup", "fail_over_mac", fail_over_mac)
        run("ip", "link", "add", "bond", "up", "type", "bond", *mode)
        undo.callback(run, "ip", "link", "delete", "bond")
        for leg in "leg0", "leg1":
            run("ip", "link", "add", leg, "master", "bond", "type", "dummy")
            undo.callback(run, "ip", "link", "delete", leg)
        assert ACTIVE_LEG.read_text() == "leg0\n"
        add_address("bond", f"{BONDED}/24")
        with SoftDevice("rxe1", "bond") as device:
            device.wait_for_gid(BONDED)

            def fail_over():
                ACTIVE_LEG.write_text("leg1")
                wait_for_gid_updates()

            yield fail_over


def expect_change(channel, *ids):
    """Each of ids gets one ADDR_CHANGE, in any order, and no other id gets anything."""
    assert {channel.expect("ADDR_CHANGE").id for _ in ids} == set(ids)
    assert not channel.has_event()


def accepted(clients, channel, port):
    """Return a client that has yet to send its RTU, and its server, the only id on channel."""
    listener = channel.listener(BONDED, port)
    client = clients.routed(BONDED, BONDED, port)
    client.connect()
    child = channel.expect("CONNECT_REQUEST").id
    listener.destroy()
    child.accept()
    client.expect("CONNECT_RESPONSE")
    return client, child


def test_ids_before_and_after_established(clients, servers):
    """ADDR_CHANGE takes its place among an id's events by when the failover happened."""
    with bond("active") as fail_over, ucm.Channel() as one, ucm.Channel() as other:
        listener = servers.listener(BONDED, PORT)
        connected = clients.routed(BONDED, BONDED, PORT)
        child = ucm.connect(connected, servers)
        routed = clients.routed(BONDED, BONDED, PORT)
        clients.routed(ADDRESS, ADDRESS, PORT)  # on another netdev
        early_client, early = accepted(clients, one, PORT + 1)
        late_client, late = accepted(clients, other, PORT + 2)
        early_client.establish()
        assert one.has_event(timeout=30)

        fail_over()
        expect_change(clients, connected, routed, early_client, late_client)
        expect_change(servers, listener, child)
        early.expect("ESTABLISHED")
        expect_change(one, early)
        expect_change(other, late)
        late.notify_established()
        late.expect("ESTABLISHED")


def test_an_id_whose_connection_is_over_is_not_told(clients, servers):
    with bond("active") as fail_over:
        servers.listener(BONDED, PORT)
        live, *others = (clients.routed(BONDED, BONDED, PORT) for _ in range(4))
        finished = ucm.finish(servers, *others)
        fail_over()
        expect_change(clients, live, *(() if deviates("finished-id") else finished))


def test_a_listener_can_be_replaced_and_a_wildcard_needs_no_help(clients, servers):
    with bond("active") as fail_over:
        servers.listener("0.0.0.0", PORT + 1)
        listener = servers.listener(BONDED, PORT)
        fail_over()
        expect_change(servers, listener)
        listener.destroy()
        servers.listener(BONDED, PORT)
        for port in PORT, PORT + 1:
            child = ucm.connect(clients.routed(BONDED, BONDED, port), servers)
            assert child.route().source == (BONDED, port)


def test_no_event_if_the_mac_address_stays(clients, servers):
    with bond("none") as fail_over:
        servers.listener(BONDED, PORT)
        clients.routed(BONDED, BONDED, PORT)
        fail_over()
        ucm.connect(clients.routed(BONDED, BONDED, PORT), servers)  # fails on a stray event
        assert not clients.has_event() and not servers.has_event()
