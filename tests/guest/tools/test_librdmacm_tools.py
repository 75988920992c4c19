# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""librdmacm's own example programs, unmodified, over rxe."""

import fcntl
import mmap
import os
import re
import subprocess
from contextlib import contextmanager

import pytest

from pysupport.commands import Background, attempt, run
from pysupport.counters import read_counter, read_counters
from pysupport.devices import SoftDevice, soft_device
from pysupport.environment import ADDRESS, SECOND_ADDRESS
from pysupport.rping import ping
from pysupport.servers import server, wait_until_asleep, wait_until_idle
from pysupport.waiting import scaled, wait_until


@pytest.mark.parametrize("listen_on", [ADDRESS, "0.0.0.0"])
def test_rping(listen_on):
    ping(None, ADDRESS, listen_on=listen_on)


def test_rping_with_its_own_qp():
    ping(None, ADDRESS, "-q")


def test_rping_over_ipv6():
    with soft_device("rxe6", "2001:db8::1/64"):
        ping(None, "2001:db8::1")


def test_rping_is_rejected_on_another_address():
    with server("rping", "-s", "-a", ADDRESS):
        status, output = attempt("rping", "-c", "-a", SECOND_ADDRESS, "-C", 1)
    assert status != 0
    assert "RDMA_CM_EVENT_REJECTED" in output


def test_rdma_server_and_client():
    """They take turns, so that the client cannot disconnect while the reply is arriving.

    On 6.12 rxe completes a receive before it acknowledges it, and sends no acknowledgement if
    the QP is closed in between. rdma_server then waits for its send for ever.
    """
    device = SoftDevice("rxe0", "hw0")
    before = read_counters(device)

    def await_message(name):
        counter = f"cm_rx_msgs/{name}"
        wait_until(lambda: read_counter(device, counter) > before[counter], f"a {name}")

    with server("rdma_server") as listener:
        listener.pause()
        with Background("rdma_client", "-s", ADDRESS) as client:
            await_message("req")
            client.pause()
            listener.resume()
            await_message("rep")
            listener.pause()
            client.resume()
            wait_until_asleep(client)  # it has sent its message
            client.pause()
            listener.resume()
            await_message("dreq")
            client.resume()
            assert "rdma_client: end 0" in client.finish()
        assert "rdma_server: end 0" in listener.finish()


@pytest.mark.parametrize("options", [[], ["-m"]], ids=["plain", "migrating"])
def test_ucmatose(options):
    common = ["-c", 4, "-C", 5, *options]
    with server("ucmatose", *common) as listener:
        outputs = [run("ucmatose", "-s", ADDRESS, *common), listener.finish()]
    for output in outputs:
        assert "data transfers complete" in output
        assert "return status 0" in output
        assert ("migrating to new event channel" in output) == bool(options)


def test_udaddy():
    with server("udaddy", "-c", 2) as listener:
        outputs = [run("udaddy", "-s", ADDRESS, "-c", 2), listener.finish()]
    for output in outputs:
        assert "data transfers complete" in output
        assert "return status 0" in output


@contextmanager
def held_at_fifth_line(*argv):
    """Block a line-buffered program at its fifth line, until its output is read."""
    reader, writer = os.pipe2(os.O_DIRECT)  # each write takes a page of its own
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4 * mmap.PAGESIZE)
    with open(reader) as output, subprocess.Popen(argv, stdout=writer) as program:
        os.close(writer)
        try:
            yield program, output
        finally:
            program.kill()


def test_mckey():
    """The sender destroys its QP after its fifth line, and rxe then drops what is unsent."""
    with soft_device("rxem", "198.51.100.1/24", kind="veth"):
        common = ["stdbuf", "-oL", "mckey", "-m", "233.252.0.1", "-b", "198.51.100.1"]
        with Background(*common) as receiver:
            receiver.wait_for_output("joined dgid")
            with held_at_fifth_line(*common, "-s") as (sender, sent):
                outputs = [receiver.finish(), sent.read()]
                assert sender.wait(scaled(30)) == 0
    for output in outputs:
        assert "data transfers complete" in output
        assert "return status 0" in output


def test_rstream():
    common = ["-T", "verify", "-T", "blocking", "-S", 4096, "-C", 8, "-I", 2]
    with server("rstream", *common) as listener:
        outputs = [run("rstream", "-s", ADDRESS, *common), listener.finish()]
    for output in outputs:
        assert re.search(r"^custom +4k +8 +2 +128k ", output, re.MULTILINE), output


def test_cmtime():
    with server("cmtime", "-c", 20) as listener:
        output = run("cmtime", "-s", ADDRESS, "-c", 20)
        wait_until_idle(listener)  # it serves for ever
        assert "fail" not in listener.output
    for step in ("resolve addr", "resolve route", "connect", "disconnect", "destroy"):
        assert re.search(rf"^{step} *: +\d", output, re.MULTILINE), output
    # At its end cmtime closes the channel that its own thread reads, and that thread may say so.
    output = re.sub(r"failure in rdma_get_cm_event.*: Bad file descriptor", "", output)
    assert not re.search("fail|error", output), output
