# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""iWARP, through the kernel's iw_cm and the software device siw."""

import errno

import pytest

from pysupport.commands import Background, run
from pysupport.devices import soft_device
from pysupport.rping import ping
from pysupport.servers import server

ADDRESS = "203.0.113.1"
PORT = 7000


@pytest.fixture
def device():
    run("modprobe", "siw")
    with soft_device("siw0", f"{ADDRESS}/24", driver="siw") as device:
        yield device


def test_rping(device):
    ping(ADDRESS, ADDRESS)


def test_unplug_under_rping(device):
    """The removal can end only when both programs have heard of it and exited."""
    with server("rping", "-s", "-V", "-a", ADDRESS) as listener:
        with Background("stdbuf", "-oL", "rping", "-c", "-vV", "-a", ADDRESS) as client:
            client.wait_for_output("rdma-ping-3:")
            device.remove()
            for program in client, listener:
                program.wait()
                assert "data mismatch" not in program.output
            assert "device removal" in client.output + listener.output
    device.add()
    ping(ADDRESS, ADDRESS)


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
