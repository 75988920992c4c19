# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""iWARP, through the kernel's iw_cm and the software device siw."""

import ctypes
import errno
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pysupport.commands import Background, run
from pysupport.devices import add_address, soft_device
from pysupport.environment import KERNEL
from pysupport.rping import ping
from pysupport.servers import server

ADDRESS = "203.0.113.1"
PORT = 7000
TAGGED = "198.51.100.1"
CLONE_NEWNET = 0x40000000
REAL_TIME = ("chrt", "--fifo", "1")


@pytest.fixture
def device():
    run("modprobe", "siw")
    with soft_device("siw0", f"{ADDRESS}/24", driver="siw") as device:
        yield device


@pytest.fixture
def one_cpu():
    """With a REAL_TIME server, a client then cannot send until the server's accept has returned.

    siw sends its MPA reply before it gives the socket to the QP. What arrives in between
    stays unread until more follows, and rping waits for ever.
    """
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    yield
    os.sched_setaffinity(0, cpus)


def test_rping(device, one_cpu):
    ping(ADDRESS, ADDRESS, serve_under=REAL_TIME)


def test_unplug_under_rping(device, one_cpu):
    """The removal can end only when both programs have heard of it and exited."""
    with server(*REAL_TIME, "rping", "-s", "-V", "-a", ADDRESS) as listener:
        with Background("stdbuf", "-oL", "rping", "-c", "-vV", "-a", ADDRESS) as client:
            client.wait_for_output("rdma-ping-3:")
            device.remove()
            for program in client, listener:
                program.wait()
                assert "data mismatch" not in program.output
            assert "device removal" in client.output + listener.output
    device.add()
    ping(ADDRESS, ADDRESS, serve_under=REAL_TIME)


def test_only_a_wildcard_listener_outlives_the_device(device, servers):
    bound = servers.listener(ADDRESS, PORT + 1)
    servers.listener("0.0.0.0", PORT)
    device.remove()
    bound.expect("DEVICE_REMOVAL")

    device.add()
    with Background("rping", "-c", "-a", ADDRESS, "-p", PORT) as client:
        child = servers.expect("CONNECT_REQUEST").id
        assert child.route().source == (ADDRESS, PORT)
        child.reject()
        assert client.wait() != 0
        assert "RDMA_CM_EVENT_REJECTED" in client.output


def test_a_request_is_answered_once(device, servers):
    def refused(call):
        with pytest.raises(OSError) as refusal:
            call()
        return refusal.value.errno == errno.EINVAL

    listener = servers.listener(ADDRESS, PORT)
    with Background("rping", "-c", "-a", ADDRESS, "-p", PORT) as client:
        child = servers.expect("CONNECT_REQUEST").id
        assert refused(listener.reject)
        assert refused(child.accept)  # its QP number is made up, and the failure rejects
        assert refused(child.reject) and refused(child.accept)
        assert client.wait() != 0
        assert "RDMA_CM_EVENT_REJECTED" in client.output


def test_a_vlan_of_its_interface_serves_in_the_same_namespace_only(device, servers):
    def add_vlan(*where):
        run("ip", "link", "add", "tagged", *where, "link", device.netdev, "type", "vlan", "id", 7)

    def bind():
        run("ip", "link", "set", "tagged", "up")
        add_address("tagged", f"{TAGGED}/24")
        try:
            servers.create_id().bind(TAGGED, PORT)
        except OSError as refusal:
            return refusal.errno
        finally:
            run("ip", "link", "delete", "tagged")
        return 0

    add_vlan()
    assert bind() == 0

    with ThreadPoolExecutor(1) as elsewhere:
        assert elsewhere.submit(ctypes.CDLL(None).unshare, CLONE_NEWNET).result() == 0
        add_vlan("netns", elsewhere.submit(threading.get_native_id).result())
        # Linux 6.1 knows an iWARP port by its MAC address alone, which a VLAN shares.
        assert elsewhere.submit(bind).result() == (0 if KERNEL == "6.1" else errno.ENODEV)
