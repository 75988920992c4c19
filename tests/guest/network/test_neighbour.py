# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A peer whose MAC address changes is UNREACHABLE for the ids that have a route to it."""

import errno
import subprocess

import pytest

from pysupport import ucm
from pysupport.commands import run
from pysupport.deviations import deviates
from pysupport.devices import soft_device
from pysupport.waiting import scaled
from pysupport.wire import LEFT, RIGHT, wire
from resources import shown_ids

PORT = 7000
LINK = "rxe1-net"
# Our address, the peer's, and another peer's.
IPV4 = ("198.51.100.1", "198.51.100.8", "198.51.100.9")
IPV6 = ("2001:db8::1", "2001:db8::8", "2001:db8::9")


@pytest.fixture
def device():
    with soft_device("rxe1", f"{IPV4[0]}/24", f"{IPV6[0]}/64", kind="veth") as device:
        yield device


def entry(peer, mac):
    return f"neighbour replace {peer} lladdr 02:00:00:00:00:{mac:02x} dev {LINK}"


def set_mac(peer, mac):
    run("ip", *entry(peer, mac).split())


@pytest.mark.parametrize("local, peer, bystander", [IPV4, IPV6], ids=["ipv4", "ipv6"])
def test_only_ids_routed_to_that_peer_are_told(device, clients, local, peer, bystander):
    set_mac(peer, 1)
    set_mac(bystander, 2)
    affected = {clients.routed(local, peer, PORT) for _ in range(3)}
    clients.routed(local, bystander, PORT)
    clients.create_id().resolve_address(local, peer, PORT)  # no route yet

    run("ip", *entry(bystander, 2).split(), "nud", "reachable")  # an update, to the same address
    set_mac(peer, 3)
    events = [clients.expect("UNREACHABLE") for _ in affected]
    assert {event.id for event in events} == affected
    assert {event.status for event in events} == {-errno.ETIMEDOUT}
    assert not clients.has_event()


def test_an_entry_that_is_not_valid_says_nothing(device, clients):
    local, peer, bystander = IPV4
    set_mac(peer, 1)
    set_mac(bystander, 2)
    spared, witness = (clients.routed(local, host, PORT) for host in (peer, bystander))
    run("ip", "neighbour", "delete", peer, "dev", LINK)
    run("ip", "neighbour", "replace", peer, "dev", LINK, "nud", "incomplete")
    run("ip", "neighbour", "replace", peer, "dev", LINK, "nud", "failed")
    set_mac(bystander, 3)
    if deviates("lost-neighbour"):
        witness.expect("UNREACHABLE")
        assert not clients.has_event()
    else:
        spared.expect("UNREACHABLE")


def test_an_id_whose_connection_is_over_is_not_told(clients, servers):
    with wire() as (left, _):
        servers.listener(RIGHT, PORT)
        live, ended, refused, refusing = (clients.routed(LEFT, RIGHT, PORT) for _ in range(4))
        finished = ucm.finish(servers, ended, refused, refusing)
        ucm.connect(live, servers)

        run("ip", "neighbour", "replace", RIGHT, "lladdr", "02:00:00:00:00:01", "dev", left.netdev)
        told = {live} if deviates("finished-id") else {live, *finished}
        assert {clients.expect("UNREACHABLE").id for _ in told} == told
        assert not clients.has_event(timeout=0.1)


def test_quick_changes_and_then_exit(device, clients):
    """ip inherits the ids, so they are destroyed by its exit, straight after its last change."""
    local, peer, _ = IPV4
    set_mac(peer, 1)
    ids = [clients.routed(local, peer, PORT) for _ in range(20)]
    set_mac(peer, 2)
    assert clients.expect("UNREACHABLE").id in ids

    changes = "".join(f"{entry(peer, mac)}\n" for mac in range(3, 50))
    ip = subprocess.Popen(["ip", "-batch", "-"], stdin=subprocess.PIPE, pass_fds=[clients.fd])
    clients.close()
    ip.communicate(changes.encode(), timeout=scaled(30))
    assert ip.returncode == 0
    assert not shown_ids(device.name)


@pytest.mark.hawser_only
def test_a_lookup_does_not_miss_a_neighbour_that_answers_at_once(clients):
    assert deviates("quick-neighbour")
    with wire() as (left, _):
        for _ in range(5):
            run("ip", "neighbour", "delete", RIGHT, "dev", left.netdev)
            asker = clients.create_id()
            asker.start_lookup(LEFT, RIGHT, PORT, 3600 * 1000)
            asker.expect("ADDR_RESOLVED")
            asker.destroy()
