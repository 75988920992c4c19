# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What `hawser stress` reports when a run is disturbed. It must clean up in every case."""

import os
import re
import signal
import struct
from array import array

import pytest

from pysupport.commands import Background
from pysupport.stress_run import (
    FIRST_WILDCARD_PORT,
    SPARE,
    SPARE_ADDRESS,
    TARGET,
    cycling,
    leftovers,
    uverbs_file,
)
from pysupport.waiting import scaled, wait_until

pytestmark = pytest.mark.harness

SHORT_PATIENCE = ("--hang-timeout", f"{max(5, scaled(2)):.0f}s")


def open_target():
    """Open the target's uverbs file, unless it is between two cycles."""
    try:
        path = uverbs_file(TARGET)
        return path and open(path, "rb", buffering=0)
    except OSError:
        return None


def create_id(channel):
    create, tcp = 0, 0x106
    handle = array("I", [0])
    command = struct.pack("IHHQQH6x", create, 24, 4, 1, handle.buffer_info()[0], tcp)
    assert channel.write(command) == len(command)


def test_the_watchdog_names_the_process_that_blocks_a_removal():
    with cycling(*SHORT_PATIENCE) as run, wait_until(open_target, "the uverbs file"):
        status, report = run.finish()

    assert (status, report["result"]) == (1, "fail")
    (finding,) = report["findings"]
    assert finding["kind"] == "hang"
    assert finding["message"].endswith("while removing the device")
    assert [holder["pid"] for holder in finding["holders"]] == [os.getpid()]
    (hotplug,) = [task for task in finding["blocked"] if task["name"] == "hawser-plugger"]
    assert hotplug["state"] == "D"
    assert any("ib_uverbs_remove_one" in frame for frame in hotplug["stack"])


def test_a_removal_of_the_wrong_device_is_a_violation():
    with cycling() as run, Background("rdma", "link", "delete", SPARE) as removal:
        status, report = run.finish()
        removal.finish()

    assert status == 1
    assert report["findings"][0]["kind"] == "violation"
    assert SPARE_ADDRESS in report["findings"][0]["message"]


def test_a_request_from_outside_is_a_violation():
    with cycling() as run:
        with Background("rping", "-c", "-a", SPARE_ADDRESS, "-p", FIRST_WILDCARD_PORT):
            status, report = run.finish()

    assert status == 1
    assert report["findings"][0]["message"].endswith("private data no worker sent")


def test_the_live_ids_of_another_program_are_no_leak():
    with cycling(*SHORT_PATIENCE, "--cycles", "2") as run:
        with open("/dev/infiniband/rdma_cm", "wb", 0) as channel:
            create_id(channel)
            status, report = run.finish()

    assert (status, report["findings"]) == (0, [])


def test_a_worker_that_dies_fails_the_run():
    with cycling() as run:
        os.kill(run.children()["hawser-work1"], signal.SIGKILL)
        status, report = run.finish()

    assert status == 1
    assert "hawser-work1 was ended by signal 9" in [f["message"] for f in report["findings"]]


def test_ctrl_c_on_a_terminal_cleans_up_and_reports():
    screen, terminal = os.openpty()
    with open(screen, "rb", 0) as screen, open(terminal, "wb"), cycling(stderr=terminal) as run:
        shown = b""
        while not re.search(rb"\r\x1b\[K\d+ s: \d+ cycles done", shown):
            shown += screen.read(256)
        run.process.send_signal(signal.SIGINT)
        status, report = run.finish()
        assert not leftovers()

    assert (status, report["result"], report["findings"]) == (130, "interrupted", [])


def test_sigterm_does_not_wait_for_a_worker_that_takes_its_time():
    """As one does that has tens of thousands of ids to destroy."""
    with cycling("--hang-timeout", "1h") as run:
        os.kill(run.children()["hawser-work0"], signal.SIGSTOP)
        run.process.terminate()
        status, report = run.finish()

    assert (status, report["result"], report["findings"]) == (143, "interrupted", [])


def test_the_devices_go_even_if_the_supervisor_is_killed():
    with cycling() as run:
        assert leftovers()
        run.process.kill()
        wait_until(lambda: not leftovers(), "the run's devices to go", timeout=30)
