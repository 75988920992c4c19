# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Real traffic between network namespaces, and devices that move between them."""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from pysupport.commands import Background, attempt, run
from pysupport.devices import soft_device
from pysupport.servers import server
from pysupport.waiting import wait_until

pytestmark = pytest.mark.since_linux(7, 3)

PORT = 7174  # rping's own
HERE, ONE, TWO = "198.51.100.1", "198.51.100.2", "198.51.100.3"


def inside(name):
    return "ip", "netns", "exec", name


@contextmanager
def namespace(name):
    """A namespace whose eth0 is a veth, with the other end here under the namespace's name."""
    run("ip", "netns", "add", name)
    try:
        run("ip", "link", "add", name, "type", "veth", "peer", "name", "eth0", "netns", name)
        run("ip", "-n", name, "link", "set", "lo", "up")
        yield name
    finally:
        run("ip", "netns", "delete", name)
        # ib_core can use a dying namespace after it is freed, if any device is removed meanwhile.
        wait_until(lambda: not Path("/sys/class/net", name).exists(), f"the end of {name}")


def await_gid(name, address):
    gid = "ffff:%02x%02x:%02x%02x" % tuple(map(int, address.split(".")))
    search = ("sh", "-c", 'cat /sys/class/infiniband/*/ports/1/gids/[0-7] | grep -q "$0"', gid)
    wait_until(lambda: attempt(*inside(name), *search)[0] == 0, f"a GID for {address}")


@contextmanager
def host(name, address, bridge):
    """A namespace with an rxe device of its own, on a veth that leads to the bridge."""
    with namespace(name):
        run("ip", "link", "set", name, "up", "master", bridge)
        try:
            run("ip", "-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            run("ip", "-n", name, "link", "set", "eth0", "up")
            run(*inside(name), "rdma", "link", "add", name, "type", "rxe", "netdev", "eth0")
            await_gid(name, address)
            yield name
        finally:
            attempt(*inside(name), "rdma", "link", "delete", name)


@pytest.fixture
def hosts():
    with ExitStack() as held:
        bridge = held.enter_context(soft_device("here", f"{HERE}/24", kind="bridge")).netdev
        held.enter_context(host("one", ONE, bridge))
        held.enter_context(host("two", TWO, bridge))
        yield


def rping(name, role, address):
    return *inside(name), "rping", role, "-V", "-C", 3, "-a", address


def test_each_wildcard_listener_on_one_port_gets_only_its_own(hosts, servers):
    servers.listener("0.0.0.0", PORT)
    with server(*rping("one", "-s", "0.0.0.0")) as one:
        with server(*rping("two", "-s", "0.0.0.0")) as two:
            run(*rping("one", "-c", TWO))
            two.finish()
        assert one.process.poll() is None
        run(*rping("two", "-c", ONE))
        one.finish()
    assert not servers.has_event()


def test_a_listener_of_another_namespace_takes_no_request(hosts, servers):
    servers.listener("0.0.0.0", PORT)
    status, output = attempt(*rping("one", "-c", TWO))
    assert status != 0 and "RDMA_CM_EVENT_REJECTED" in output
    assert not servers.has_event()

    with Background(*rping("one", "-c", HERE)):
        request = servers.expect("CONNECT_REQUEST").id
        assert request.route().source == (HERE, PORT)
        request.reject()


def set_mode(mode):
    """Linux refuses while a namespace exists, and one outlives its deletion by a moment."""
    wait_until(lambda: attempt("rdma", "system", "set", "netns", mode)[0] == 0, f"{mode} mode")


def test_a_device_that_moves_away_is_removed_and_added_once_back(servers):
    set_mode("exclusive")
    try:
        with soft_device("moved", f"{HERE}/24") as device, namespace("one"):
            listener = servers.listener(HERE, PORT)
            run("rdma", "dev", "set", device.name, "netns", "one")
            listener.expect("DEVICE_REMOVAL")
            with pytest.raises(OSError):
                servers.create_id().bind(HERE, PORT + 1)

            run("ip", "netns", "attach", "home", 1)
            run(*inside("one"), "rdma", "dev", "set", device.name, "netns", "home")
            run("ip", "netns", "delete", "home")
            device.wait_for_gid(HERE)
            # On either stack that is all: Linux 7.3's rxe carries no CM message after a move.
            servers.create_id().bind(HERE, PORT + 1)
    finally:
        set_mode("shared")


def test_a_removal_does_not_wait_for_a_stopped_application():
    with soft_device("gone", f"{HERE}/24") as device:
        with server("rping", "-s", "-a", HERE) as listener:
            with Background("stdbuf", "-oL", "rping", "-c", "-v", "-a", HERE) as client:
                client.wait_for_output("rdma-ping-1:")
                listener.pause()
                client.pause()
                device.remove()
                assert not device.sysfs.exists()
