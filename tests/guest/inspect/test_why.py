# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each cause that the kernel knows is staged, and `hawser why` names it, its owner and its ends."""

import errno
import os
import re
import socket
import struct
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from inspect_support import (
    Impair,
    ask,
    changed,
    consumer,
    hits_of,
    routed_in_kernel,
    setting,
    silent_host,
    start_connect,
)
from pysupport import ucm
from pysupport.commands import Background, run
from pysupport.devices import SoftDevice, add_address, netdev, soft_device
from pysupport.environment import ADDRESS, CHECKOUT, KERNEL, SECOND_ADDRESS
from pysupport.loading import loaded
from pysupport.objects import DEBUGFS
from pysupport.stress_run import hawser
from pysupport.waiting import wait_until

pytestmark = pytest.mark.hawser_only

OTHER, OTHER_PEER = "198.51.100.1", "198.51.100.9"
ME = os.getpid()
STAGED = set()


def stages(cause):
    """The test has to find this cause, by calling the fixture `shown`."""
    STAGED.add(cause)
    return pytest.mark.parametrize("cause", [cause])


def failures(port):
    return ask("why", "--port", port)["failures"]


def one_side(port, passive):
    def ended():
        return [one for one in failures(port) if one["passive"] == passive and not one["ongoing"]]

    (entry,) = wait_until(ended, "that side's failure")
    return entry


@pytest.fixture
def shown(cause):
    """Wait for the one entry with the test's cause, `by` and members, check it, and return it.

    An owner is a pid or a module, and an end is a host or (host, port).
    """
    checked = []

    def check(by, port, owner, local, peer, **members):
        wanted = {"cause": cause, "by": by, **members}.items()

        def entries():
            found[:] = failures(port)
            return [one for one in found if wanted <= one.items()]

        found = []
        try:
            (entry,) = wait_until(entries, f"{cause} by {by}", timeout=5)
        finally:
            print(found)
        assert (entry["owner"]["pid"] or entry["owner"]["module"]) == owner
        for end, expected in (entry["local"], local), (entry["peer"], peer):
            assert expected in (end["host"], (end["host"], end["port"]))
        checked.append(entry)
        return entry

    yield check
    assert checked


@pytest.fixture
def nobody():
    with silent_host() as host:
        yield host


def ends(an_id):
    route = an_id.route()
    return route.source, route.destination


def refused(number, call, *arguments):
    with pytest.raises(OSError) as error:
        call(*arguments)
    assert error.value.errno == number


def test_every_cause_is_staged_and_documented():
    known = set(re.findall(r"^what=(\w+)", (DEBUGFS / "ib_cm/causes").read_text(), re.MULTILINE))
    assert known == STAGED
    # The installed suites come without the manual.
    for manual in CHECKOUT.glob("docs/inspect.md"):
        assert known <= set(re.findall(r"^\| `(\w+)` \|", manual.read_text(), re.MULTILINE))


@stages("no_listener")
def test_no_listener(shown, clients):
    client = start_connect(clients, 7601, SECOND_ADDRESS)
    client.expect("REJECTED")
    shown("peer_stack", 7601, ME, *ends(client), device="rxe0", passive=False, status=8)
    shown("local_stack", 7601, None, (SECOND_ADDRESS, 7601), ADDRESS, passive=True)
    assert len(failures(7601)) == 2


@stages("no_listener")
def test_a_listener_on_another_address_is_named(shown, clients, servers):
    """On the wire this is an application's reject, so only the server can tell."""
    servers.listener(ADDRESS, 7602)
    client = start_connect(clients, 7602, SECOND_ADDRESS)
    client.expect("REJECTED")
    other = shown("local_stack", 7602, None, *reversed(ends(client)))["other"]
    assert (other["local"]["host"], other["owner"]["pid"]) == (ADDRESS, ME)
    ours = one_side(7602, passive=False)
    assert ours["cause"] == "application_reject" and "another address" in ours["text"]


@stages("no_listener")
def test_a_listener_for_another_type_of_qp(shown, servers):
    servers.listener(ADDRESS, 7680)
    header = struct.pack("!xBH12x4s12x4s", 4 << 4, 5000, *[socket.inet_aton(ADDRESS)] * 2)
    with consumer() as call:
        route = routed_in_kernel(call, ADDRESS, 7680)
        service = ucm.RDMA_PS_TCP << 16 | 7680
        call("IB_SIDR_REQ", call("IB_CREATE"), route=route, service=service, data=header)
        entry = shown("local_stack", 7680, None, (ADDRESS, 7680), ADDRESS, detail="qp_type")
    assert entry["other"]["owner"]["pid"] == ME and "another type of QP" in entry["text"]


@stages("application_reject")
def test_a_request_that_is_closed_unanswered(shown, clients, servers):
    servers.listener(ADDRESS, 7681)
    client = start_connect(clients, 7681)
    servers.expect("CONNECT_REQUEST").id.destroy()
    client.expect("REJECTED")
    entry = shown("local_application", 7681, ME, *reversed(ends(client)), detail="closed")
    assert entry["text"].startswith("Closed by the application here")


@stages("application_reject")
def test_application_reject(shown, clients, servers):
    servers.listener(ADDRESS, 7612)
    client = start_connect(clients, 7612)
    servers.expect("CONNECT_REQUEST").id.reject()
    client.expect("REJECTED")
    shown("peer_application", 7612, ME, *ends(client))
    shown("local_application", 7612, ME, *reversed(ends(client)))
    assert len(failures(7612)) == 2


@stages("backlog_full")
def test_full_backlog(shown, clients, servers):
    servers.listener("0.0.0.0", 7604, backlog=1)
    start_connect(clients, 7604)
    assert servers.has_event(timeout=10)
    second = start_connect(clients, 7604)
    full = shown("local_application", 7604, ME, *reversed(ends(second)))
    assert f"[{ME}], with 1 unread request and room for 1" in full["text"]
    # The client hears nothing, and says what it cannot know.
    (silent,) = wait_until(
        lambda: [one for one in failures(7604) if one["cause"] == "silent_peer"], "a resend"
    )
    assert silent["ongoing"] and "backlog is full" in silent["text"]


@stages("slow_peer")
def test_slow_peer(shown, clients, servers):
    servers.listener(ADDRESS, 7613)
    client = start_connect(clients, 7613)
    entry = shown("peer_application", 7613, ME, *ends(client), ongoing=True)
    assert "The last that came from the peer was a request for time" in entry["text"]


@stages("slow_application")
def test_a_request_that_nobody_reads(shown, clients, servers):
    servers.listener(ADDRESS, 7614)
    client = start_connect(clients, 7614)
    peer, local = ends(client)
    shown("local_application", 7614, ME, local, peer, ongoing=True)
    client.destroy()
    entry = shown("local_application", 7614, ME, local, peer, ongoing=False)
    assert "The peer gave up after" in entry["text"]


@stages("slow_application")
def test_an_unanswered_disconnect(shown, clients, servers):
    servers.listener(ADDRESS, 7615)
    client = clients.routed(ADDRESS, ADDRESS, 7615)
    child = ucm.connect(client, servers)
    client.disconnect()
    shown("local_application", 7615, ME, *ends(child), ongoing=True)
    waits = failures(7615)
    assert {one["cause"] for one in waits} == {"slow_application", "silent_peer"}
    assert all(one["ongoing"] and "the disconnect" in one["text"] for one in waits)
    child.disconnect()
    client.expect("DISCONNECTED")
    assert not failures(7615)


@stages("silent_peer")
def test_silent_peer(shown, clients, nobody):
    with setting("deadline_ms", 1000), setting("first_resend_ms", 50):
        client = start_connect(clients, 7605, nobody)
        client.expect("UNREACHABLE")
    members = {"history": ["REQ_SENT", "IDLE"], "status": -errno.ETIMEDOUT, "ongoing": False}
    assert shown("peer", 7605, ME, *ends(client), **members)["resends"] > 0
    assert len(failures(7605)) == 1


@stages("silent_peer")
def test_alike_waits_are_one_entry(shown, clients, nobody):
    for _ in range(3):
        start_connect(clients, 7616, nobody)
    shown("peer", 7616, ME, ADDRESS, (nobody, 7616), ongoing=True, count=3)


@stages("silent_peer")
def test_a_waiting_process_is_killed(shown, nobody):
    with Background("rping", "-c", "-a", nobody, "-p", 7617) as rping:
        pid = rping.process.pid
        wait_until(lambda: failures(7617), "rping to wait")
    entry = shown("peer", 7617, pid, ADDRESS, (nobody, 7617), ongoing=False)
    assert entry["owner"]["process"] == "rping" and len(failures(7617)) == 1


@stages("silent_peer")
@pytest.mark.distribution_kernel
@pytest.mark.harness
def test_a_mount_gives_up(shown, nobody, tmp_path):
    options = f"vers=4.2,proto=rdma,port=7618,addr={nobody},clientaddr={ADDRESS},soft"
    with loaded("rpcrdma"), setting("deadline_ms", 300):
        mount = "mount", "--internal-only", "-t", "nfs4", "-o", options, f"{nobody}:/", tmp_path
        with Background(*mount):
            wait_until(lambda: failures(7618), "the mount to try", timeout=40)
        shown("peer", 7618, "rpcrdma", ADDRESS, (nobody, 7618), ongoing=False)


@stages("gave_up")
def test_giving_up_early_blames_no_peer(shown, clients, nobody):
    client = clients.routed(ADDRESS, nobody, 7606)
    both = ends(client)
    with setting("first_resend_ms", 3600000):
        client.connect()
        client.destroy()
    shown("local_application", 7606, ME, *both)
    assert len(failures(7606)) == 1


@stages("stale_connection")
def test_stale_connection(shown, clients, servers):
    servers.listener(ADDRESS, 7607)
    old = clients.routed(ADDRESS, ADDRESS, 7607)
    ucm.connect(old, servers)
    with ucm.Channel() as restarted:
        new = restarted.routed(ADDRESS, ADDRESS, 7607)
        new.qp_number = old.qp_number
        new.connect()
        new.expect("REJECTED")
        shown("peer_stack", 7607, ME, *ends(new))
    entry = shown("local_stack", 7607, ME, (ADDRESS, 7607), ADDRESS)
    assert entry["other"]["peer"]["port"] == old.route().source[1]
    assert entry["other"]["owner"]["pid"] == ME and f"QP {old.qp_number}" in entry["text"]


@stages("port_full")
def test_too_many_requests(shown, clients, servers):
    servers.listener(ADDRESS, 7619)
    with setting("max_pending", 1), setting("first_resend_ms", 3600000):
        with setting("grace_ms", 3600000):
            first = start_connect(clients, 7619)
            servers.expect("CONNECT_REQUEST")
            start_connect(clients, 7619).destroy()
            shown("local_stack", 7619, ME, (ADDRESS, 7619), ADDRESS, detail=None)
        with setting("grace_ms", 1):
            start_connect(clients, 7619)
            shown("local_stack", 7619, ME, *reversed(ends(first)), detail="ousted")


@stages("paced")
def test_a_request_that_never_had_its_turn(shown, clients, nobody):
    ids = [clients.routed(ADDRESS, nobody, 7621) for _ in range(30)]
    with setting("window_grows", "N"), setting("window", 1), setting("deadline_ms", 500):
        for client in ids:
            client.connect()
        for _ in ids:
            clients.expect("UNREACHABLE")
    shown("local_stack", 7621, ME, ADDRESS, (nobody, 7621))


def unsent():
    return int(re.search(r"tx_failed (\d+)", (DEBUGFS / "ib_cm/counters").read_text())[1])


@stages("send_failed")
def test_the_interface_went_down_and_up(shown, clients):
    with soft_device("rxe1", f"{OTHER}/24") as device, setting("deadline_ms", 1000):
        with silent_host(OTHER_PEER, device.netdev):
            during = clients.routed(OTHER, OTHER_PEER, 7622)
            run("ip", "link", "set", device.netdev, "down")
            during.connect()
            during.expect("UNREACHABLE")
            shown("local_stack", 7622, ME, *ends(during), detail="port_down")
            run("ip", "link", "set", device.netdev, "up")

        with silent_host(OTHER_PEER, device.netdev):
            before = unsent()
            after = clients.routed(OTHER, OTHER_PEER, 7623)
            after.connect()
            after.expect("UNREACHABLE")
            # On Linux 6.1 QP1 survives, and then the peer really is silent.
            qp1 = run("rdma", "resource", "show", "qp", "link", f"{device.name}/1", "type", "GSI")
            if KERNEL == "6.1" and "state RTS" in qp1:
                assert [entry["cause"] for entry in failures(7623)] == ["silent_peer"]
                assert unsent() == before
                return
            entry = shown("local_stack", 7623, ME, *ends(after), detail="qp_error")
            assert "add it again" in entry["text"] and unsent() > before


@stages("send_failed")
def test_the_source_address_is_gone(shown, clients):
    with soft_device("rxe1", f"{OTHER}/24") as device, silent_host(OTHER_PEER, device.netdev):
        early, late = (clients.routed(OTHER, OTHER_PEER, port) for port in (7624, 7625))
        with setting("first_resend_ms", 3600000):
            early.connect()
        gid = next(f for f in device.sysfs.glob("ports/1/gids/?") if "ffff:c633" in f.read_text())
        wait_until(lambda: failures(7624), "the request to have left")
        run("ip", "address", "delete", f"{OTHER}/24", "dev", device.netdev)
        wait_until(lambda: "ffff" not in gid.read_text(), "the GID to go")
        refused(errno.ENODEV, late.connect)
        shown("local_stack", 7625, ME, *ends(late), detail="source_gone", ongoing=False)
        shown("local_stack", 7624, ME, *ends(early), detail="source_gone", ongoing=True)

        # Once a resend leaves again, this host is no longer to blame.
        add_address(device.netdev, f"{OTHER}/24")
        wait_until(lambda: failures(7624)[0]["cause"] == "silent_peer", "a resend to leave")


@contextmanager
def failing_once(function):
    with setting("fail_in", function), setting("fail_nth", 1):
        yield


@stages("send_failed")
@pytest.mark.parametrize(
    "port, function, detail, words",
    [(7682, "cm_mad_alloc", "no_room", "max_sends"), (7683, "cm_ah_post", "driver", "dmesg")],
)
def test_a_send_that_is_refused(shown, clients, nobody, port, function, detail, words):
    client = clients.routed(ADDRESS, nobody, port)
    with setting("first_resend_ms", 3600000), setting("deadline_ms", 300), failing_once(function):
        client.connect()
        client.expect("UNREACHABLE")
    assert words in shown("local_stack", port, ME, *ends(client), detail=detail)["text"]


@stages("no_route")
def test_no_way_back(shown, clients, servers):
    """A new device has no response AV in its cache."""
    with soft_device("rxe1", f"{OTHER}/24"), failing_once("cm_response_av"):
        servers.listener(OTHER, 7684)
        clients.routed(OTHER, OTHER, 7684).connect()
        entry = shown("local_stack", 7684, ME, (OTHER, 7684), OTHER, detail="way_back")
    assert entry["text"].startswith("No way back")


@stages("impaired")
@pytest.mark.parametrize("direction", ["sent", "received"])
def test_a_request_that_was_dropped_on_purpose(shown, clients, direction):
    port = 7670 + (direction == "sent")
    with Impair("--drop", "--direction", direction, "--port", port) as impair:
        with setting("deadline_ms", 1000), setting("first_resend_ms", 50):
            client = start_connect(clients, port)
            client.expect("UNREACHABLE")
        hit = hits_of(impair.end())
    entry = shown("local_stack", port, ME, *ends(client), status=-errno.ETIMEDOUT, detail="dropped")
    assert "has dropped the request, so there was no answer to the request and" in entry["text"]
    words = f"has dropped the request as it was {direction}."
    (hits,) = (one for one in failures(port) if one["text"].endswith(words))
    assert hits["count"] == hit[direction, "req"] == entry["resends"] + 1


@stages("impaired")
def test_both_ends_know_of_a_delayed_acceptance(shown, clients, servers):
    servers.listener(ADDRESS, 7672)
    with Impair("--delay", "1h", "--message", "rep", "--direction", "sent"):
        client = start_connect(clients, 7672)
        child = servers.expect("CONNECT_REQUEST").id
        child.accept()
        for an_id, passive in (client, False), (child, True):
            members = {"ongoing": True, "detail": "delayed", "passive": passive}
            entry = shown("local_stack", 7672, ME, *ends(an_id), **members)
            assert "has delayed the acceptance" in entry["text"]


@stages("silent_peer")
@pytest.mark.parametrize(
    "port, rule",
    [(7673, "--drop --count 1"), (7674, "--delay 1ms --count 1"), (7675, "--duplicate")],
)
def test_an_impairment_is_not_blamed_for_a_silent_peer(shown, clients, nobody, port, rule):
    with Impair(*rule.split(), "--port", port):
        client = start_connect(clients, port, nobody)
        shown("peer", port, ME, *ends(client), ongoing=True)


@stages("no_route")
def test_no_route(shown, clients):
    def fails(source, host, port):
        client = clients.create_id()
        client.start_lookup(source, host, port, 100)
        client.expect("ADDR_ERROR")

    refused(errno.ENETUNREACH, fails, "0.0.0.0", "203.0.113.9", 7626)
    shown("local_stack", 7626, ME, "0.0.0.0", ("203.0.113.9", 7626), detail="route")
    with netdev("plain", f"{OTHER}/24"):
        fails("0.0.0.0", OTHER_PEER, 7608)
    entry = shown("local_stack", 7608, ME, "0.0.0.0", (OTHER_PEER, 7608), detail="no_rdma")
    assert "uses plain" in entry["text"]

    with soft_device("rxe1", f"{OTHER}/24", kind="veth"):
        fails(OTHER, OTHER_PEER, 7627)
        shown("local_stack", 7627, ME, OTHER, (OTHER_PEER, 7627), detail="neighbour")
        waiting = clients.create_id()
        waiting.start_lookup("0.0.0.0", OTHER_PEER, 7628, 600000)
        shown("local_stack", 7628, ME, "0.0.0.0", (OTHER_PEER, 7628), ongoing=True)
        waiting.destroy()
        shown("local_stack", 7628, ME, "0.0.0.0", (OTHER_PEER, 7628), ongoing=False)


@stages("no_device")
def test_loopback_on_roce(shown):
    with Background("rdma_client", "-s", "127.0.0.1", "-p", 7629) as client:
        client.wait()
        assert "No such device" in client.output
    pid = client.process.pid
    shown("local_stack", 7629, pid, "127.0.0.1", ("127.0.0.1", 7629), detail="loopback")


@stages("no_device")
def test_binding_to_an_address_without_a_device(shown, servers):
    refused(errno.EADDRNOTAVAIL, servers.create_id().bind, OTHER, 7660)
    shown("local_stack", 7660, ME, (OTHER, 7660), None, detail="not_local")
    with netdev("plain", f"{OTHER}/24"):
        refused(errno.ENODEV, servers.create_id().bind, OTHER, 7660)
    entry = shown("local_stack", 7660, ME, (OTHER, 7660), None, detail="no_rdma")
    assert "is on plain" in entry["text"]


@stages("address_in_use")
def test_both_parties_to_a_clash_are_named(shown, servers):
    with consumer() as call:
        call("RDMA_BIND", call("RDMA_CREATE"), "0.0.0.0", 7661)
        refused(errno.EADDRNOTAVAIL, servers.create_id().bind, ADDRESS, 7661)
    entry = shown("local_application", 7661, ME, (ADDRESS, 7661), None)
    assert entry["other"]["owner"]["module"] == "hawser_consumer"
    assert "0.0.0.0:7661 in the state ADDR_BOUND" in entry["text"]


@stages("address_in_use")
def test_no_free_port(shown, clients):
    with changed("/proc/sys/net/ipv4/ip_local_port_range", "40000 40001"):
        for _ in range(2):
            clients.routed(ADDRESS, ADDRESS, 7662)
        refused(errno.EADDRNOTAVAIL, clients.routed, ADDRESS, ADDRESS, 7662)
    shown("local_stack", 7662, ME, ADDRESS, (ADDRESS, 7662), detail="ephemeral")


@stages("bad_address")
def test_a_request_from_an_address_that_is_elsewhere(shown, servers):
    servers.listener(ADDRESS, 7663)
    hosts = map(socket.inet_aton, ("203.0.113.9", ADDRESS))
    header = struct.pack("!xBH12x4s12x4s", 4 << 4, 5000, *hosts)
    with consumer() as call:
        route = routed_in_kernel(call, ADDRESS, 7663)
        service = ucm.RDMA_PS_TCP << 16 | 7663
        call("IB_REQ", call("IB_CREATE"), route=route, service=service, data=header)
        shown("local_stack", 7663, None, (ADDRESS, 7663), ("203.0.113.9", 5000))
        # A consumer of ib_cm alone has an owner and ends too.
        ours = one_side(7663, passive=False)
    assert (ours["owner"]["module"], ours["local"]["host"]) == ("hawser_consumer", ADDRESS)


@stages("peer_moved")
def test_the_peers_mac_changes(shown, clients, servers):
    servers.listener(SECOND_ADDRESS, 7664)
    client = clients.routed(ADDRESS, SECOND_ADDRESS, 7664)
    ucm.connect(client, servers)
    with silent_host(SECOND_ADDRESS):
        client.expect("UNREACHABLE")
    old = Path("/sys/class/net/hw0/address").read_text().strip()
    entry = shown("peer", 7664, ME, *ends(client))
    assert f"from {old} to 02:00:00:00:00:99" in entry["text"] and len(failures(7664)) == 1


def test_a_mac_change_counts_more_ids_than_it_describes(clients):
    ids = [clients.routed(ADDRESS, SECOND_ADDRESS, 7699) for _ in range(40)]
    with silent_host(SECOND_ADDRESS):
        assert {clients.expect("UNREACHABLE").id for _ in ids} == set(ids)
    assert [(entry["cause"], entry["count"]) for entry in failures(7699)] == [("peer_moved", 40)]


@stages("link_changed")
def test_a_bond_fails_over(shown, servers):
    run("modprobe", "bonding", "max_bonds=0")
    with ExitStack() as undo:
        mode = "mode", "active-backup", "fail_over_mac", "active"
        run("ip", "link", "add", "bond", "up", "type", "bond", *mode)
        undo.callback(run, "ip", "link", "delete", "bond")
        for leg in "leg0", "leg1":
            run("ip", "link", "add", leg, "master", "bond", "type", "dummy")
            undo.callback(run, "ip", "link", "delete", leg)
        add_address("bond", f"{OTHER}/24")
        undo.enter_context(SoftDevice("rxe1", "bond")).wait_for_gid(OTHER)
        listener = servers.listener(OTHER, 7665)
        Path("/sys/class/net/bond/bonding/active_slave").write_text("leg1")
        listener.expect("ADDR_CHANGE")
        new = Path("/sys/class/net/bond/address").read_text().strip()
    assert f"to {new}" in shown("local_stack", 7665, ME, (OTHER, 7665), None)["text"]


@stages("device_removed")
def test_device_removed(shown, clients):
    with soft_device("rxe2", f"{OTHER}/24"):
        both = ends(clients.routed(OTHER, OTHER, 7666))
        clients.routed(OTHER, OTHER, 7666)
    shown("local_stack", 7666, ME, *both, device="rxe2", count=2)


@stages("rejected")
def test_a_refusal_on_iwarp(shown, servers):
    run("modprobe", "siw")
    with soft_device("siw1", f"{OTHER}/24", driver="siw"):
        servers.listener(OTHER, 7609)
        with Background("rping", "-c", "-a", OTHER, "-p", 7609) as rping:
            child = servers.expect("CONNECT_REQUEST").id
            wait_until(lambda: [one["ongoing"] for one in failures(7609)] == [True] * 2, "waits")
            child.reject()
            members = {"device": "siw1", "detail": "iwarp"}
            shown("peer", 7609, rping.process.pid, OTHER, (OTHER, 7609), **members)
        ours = one_side(7609, passive=True)
    assert (ours["cause"], ours["owner"]["pid"]) == ("application_reject", ME)


@stages("call_failed")
def test_a_call_out_of_turn(shown, clients):
    client = clients.create_id()
    client.resolve_address(ADDRESS, ADDRESS, 7667)
    refused(errno.EINVAL, client.connect)
    entry = shown("local", 7667, ME, ADDRESS, (ADDRESS, 7667), detail="connect")
    assert entry["status"] == -errno.EINVAL and "ADDR_RESOLVED" in entry["text"]


@stages("error")
def test_a_qp_that_cannot_do_what_the_peer_asks(shown, servers):
    servers.listener(ADDRESS, 7668)
    with consumer() as call:
        handle = routed_in_kernel(call, ADDRESS, 7668)
        call("RDMA_CREATE_QP", handle)
        call("RDMA_CONNECT", handle)
        child = servers.expect("CONNECT_REQUEST").id
        child._accept(struct.pack("I262xBB3x?", child.qp_number, 255, 255, True))
        child.expect("REJECTED")
        peer, local = ends(child)
        shown("local_stack", 7668, "hawser_consumer", local, peer, detail="connect error")
        assert len(failures(7668)) == 2
        assert "[hawser_consumer]" in hawser("why", "--owner", "hawser-consumer").stdout
