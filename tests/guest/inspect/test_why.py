# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser why` names the cause of each kind of failure, on the side or sides that can know it."""

import os
import struct

import pytest

from inspect_support import ask, setting, start_connect
from pysupport import ucm
from pysupport.commands import Background, run
from pysupport.devices import netdev, soft_device
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.objects import DEBUGFS
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only


@pytest.fixture
def nobody():
    """An address that is silent. With hw0's own MAC address, rxe would loop its packets back."""
    run("ip", "neighbour", "replace", "192.0.2.99", "lladdr", "02:00:00:00:00:99", "dev", "hw0")
    yield "192.0.2.99"
    run("ip", "neighbour", "delete", "192.0.2.99", "dev", "hw0")


def causes(port):
    """Return {(cause, by whom): failure}."""
    return {(f["cause"], f["by"]): f for f in ask("why", "--port", port)["failures"]}


def history():
    return (DEBUGFS / "ib_cm/failures").read_text()


def test_success_leaves_no_trace(clients, servers):
    servers.listener(ADDRESS, 7600)
    client = clients.routed(ADDRESS, ADDRESS, 7600)
    ucm.disconnect(client, ucm.connect(client, servers))
    clients.close()
    servers.close()
    assert not causes(7600)


def test_no_listener(clients):
    client = start_connect(clients, 7601, SECOND_ADDRESS)
    client.expect("REJECTED")
    found = causes(7601)
    assert found.keys() == {("no_listener", "peer_stack"), ("no_listener", "local_stack")}
    ours, theirs = found["no_listener", "peer_stack"], found["no_listener", "local_stack"]
    assert (ours["device"], ours["passive"], ours["status"]) == ("rxe0", False, 8)
    assert (ours["local"]["host"], ours["local"]["port"]) == client.route().source
    assert (ours["peer"]["host"], ours["owner"]["pid"]) == (SECOND_ADDRESS, os.getpid())
    assert theirs["passive"]
    assert (theirs["peer"]["host"], theirs["local"]["port"]) == (ADDRESS, 7601)


def test_a_listener_on_another_address_is_none(clients, servers):
    """On the wire this is an application's reject, so only the server can tell."""
    servers.listener(ADDRESS, 7602)
    start_connect(clients, 7602, SECOND_ADDRESS).expect("REJECTED")
    found = causes(7602)
    assert len(found) == 2
    assert found["no_listener", "local_stack"]["local"]["host"] == SECOND_ADDRESS
    assert "another address" in found["application_reject", "peer_application"]["text"]


def test_application_reject_keeps_no_private_data(clients, servers):
    secret = b"open sesame"
    servers.listener(ADDRESS, 7603)
    client = clients.routed(ADDRESS, ADDRESS, 7603)
    terms = client.qp_number, secret, len(secret), True, client.handle
    clients.call(ucm.Command.CONNECT, struct.pack("I4x256sB6x?I12x", *terms))
    child = servers.expect("CONNECT_REQUEST").id
    servers.call(ucm.Command.REJECT, struct.pack("IB3x256s", child.handle, len(secret), secret))
    client.expect("REJECTED")

    found = causes(7603)
    sides = ("peer_application", "local_application")
    assert found.keys() == {("application_reject", by) for by in sides}
    assert all(failure["owner"]["pid"] == os.getpid() for failure in found.values())
    for file in DEBUGFS.glob("*/*"):
        assert file.stat().st_mode & 0o077 == 0
        assert secret not in file.read_bytes() and secret.hex() not in file.read_text()


def test_full_backlog(clients, servers):
    servers.listener("0.0.0.0", 7604, backlog=1)
    start_connect(clients, 7604)
    assert servers.has_event(timeout=10)
    start_connect(clients, 7604)

    def all_three():
        found = causes(7604)
        return len(found) == 3 and found["backlog_full", "local_application"]["count"] > 1 and found

    found = wait_until(all_three, "both clients to resend")
    full = found["backlog_full", "local_application"]
    assert f"[{os.getpid()}], with 1 unread request and room for 1" in full["text"]
    # The first client has had an MRA. The second hears nothing, and can only guess.
    assert found["slow_peer", "peer_application"]["ongoing"]
    assert found["silent_peer", "peer"]["ongoing"]
    assert "backlog is full" in found["silent_peer", "peer"]["text"]


def test_silent_peer(clients, nobody):
    with setting("deadline_ms", 1000), setting("first_resend_ms", 50):
        start_connect(clients, 7605, nobody).expect("UNREACHABLE")
    ((cause, failure),) = causes(7605).items()
    assert cause == ("silent_peer", "peer")
    assert (failure["peer"]["host"], failure["history"]) == (nobody, ["REQ_SENT", "IDLE"])
    assert failure["resends"] > 0 and not failure["ongoing"]


def test_giving_up_early_blames_no_peer(clients, nobody):
    with setting("first_resend_ms", 3600000):
        start_connect(clients, 7606, nobody).destroy()
    assert causes(7606).keys() == {("gave_up", "local_application")}


def test_stale_connection(clients, servers):
    servers.listener(ADDRESS, 7607)
    old = clients.routed(ADDRESS, ADDRESS, 7607)
    ucm.connect(old, servers)
    with ucm.Channel() as restarted:
        new = restarted.routed(ADDRESS, ADDRESS, 7607)
        new.qp_number = old.qp_number
        new.connect()
        new.expect("REJECTED")
    assert causes(7607).keys() == {("stale_connection", by) for by in ("peer_stack", "local_stack")}


def test_no_route(clients):
    with netdev("plain", "198.51.100.1/24"), pytest.raises(AssertionError, match="ADDR_ERROR"):
        clients.create_id().resolve_address("0.0.0.0", "198.51.100.2", 7608)
    assert causes(7608).keys() == {("no_route", "local_stack")}


def test_a_refusal_on_iwarp(servers):
    run("modprobe", "siw")
    with soft_device("siw1", "198.51.100.1/24", driver="siw"):
        servers.listener("198.51.100.1", 7609)
        with Background("rping", "-c", "-a", "198.51.100.1", "-p", 7609):
            servers.expect("CONNECT_REQUEST").id.reject()
            wait_until(lambda: len(causes(7609)) == 2, "the client to hear", timeout=3)
    found = causes(7609)
    assert found["application_reject", "local_application"]["owner"]["pid"] == os.getpid()
    failure = found["rejected", "peer"]
    assert (failure["device"], failure["owner"]["process"]) == ("siw1", "rping")


def test_peers_cannot_push_out_our_own_failures(clients, servers):
    start_connect(clients, 7610).expect("REJECTED")
    ports = range(7700, 7700 + 270)
    with setting("max_pending", 1), setting("grace_ms", 3600000):
        with setting("first_resend_ms", 3600000):
            for port in ports:
                servers.listener(ADDRESS, port)
                start_connect(clients, port)
            wait_until(lambda: f"{ports[-1]:x}\t" in history(), "the last request to be dropped")
    assert history().count("what=port_full") == 256
    assert causes(7610).keys() == {("no_listener", "peer_stack")}
