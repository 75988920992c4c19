# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser stress` must find each defect of kmod/testing/faulty, and say which it is."""

import json
import re
import shlex
import shutil
from xml.etree import ElementTree

import pytest

from pysupport.environment import CHECKOUT
from pysupport.stress_run import hawser
from pysupport.vm import vm

pytestmark = pytest.mark.host

RESULTS = CHECKOUT / "build/results/host/unplug/faults"
SCRIPT = "tests/own_guest/unplug/faulty_runs.sh"
OOPS = "BUG: kernel NULL pointer dereference"


@pytest.fixture(scope="module")
def guest():
    shutil.rmtree(RESULTS, ignore_errors=True)
    return vm("run", "--no-device", "--results", RESULTS, "--", SCRIPT)


def report_of(fault):
    return json.loads((RESULTS / fault / "stress.json").read_text())


@pytest.mark.parametrize(
    "fault, kind, pattern",
    [
        ("hang", "hang", "while the connection manager was letting go"),
        ("send", "violation", "^a SEND of .* is corrupt"),
        ("write", "violation", "^an RDMA WRITE of .* is corrupt"),
        ("read", "violation", "^an RDMA READ of .* is corrupt"),
        ("ud", "violation", "^a UD SEND of .* is corrupt"),
        ("memory", "leak", "^kmalloc memory in blocks too large for a slab cache grew"),
        ("module_ref", "leak", "^the reference count of the module hawser_faulty grew"),
        ("device_ref", "hang", "^a reference on the device has leaked"),
        ("atomic_sleep", "kernel_log", "^BUG: scheduling while atomic"),
        ("qp_ref", "violation", "a reference on the QP has leaked"),
        ("oops", "kernel_log", OOPS),
    ],
)
def test_a_defect_is_named(guest, fault, kind, pattern):
    report = report_of(fault)
    assert (report["result"], report["device"][:-1], report["driver"]) == ("fail", "faulty", "rxe")
    finding = report["findings"][0]
    assert finding["kind"] == kind and re.search(pattern, finding["message"]), finding


def test_the_ci_example_removes_the_users_device(guest):
    workflow = CHECKOUT / "examples/github-actions.yml"
    assert "hawser/examples/driver-stress " in workflow.read_text()
    stacks = [task["stack"] for task in report_of("hang")["findings"][0]["blocked"]]
    assert any("[hawser_faulty]" in frame for stack in stacks for frame in stack)


def test_an_oops_is_a_failed_case_despite_older_warnings(guest):
    assert guest.returncode == 121
    assert OOPS in next(line for line in guest.stderr.splitlines() if "vm: console: " in line)
    for junit in (RESULTS / "junit.xml", RESULTS / "guest-failure/junit.xml"):
        failure = ElementTree.parse(junit).find(".//testcase/failure")
        assert OOPS in failure.get("message") and "faulty_remove" in failure.text


def test_the_folder_of_an_oops(guest, tmp_path):
    folder = RESULTS / "guest-failure"
    assert "faulty1" in (folder / "why.txt").read_text()
    hawser("report", folder / "stress.json", "--output", tmp_path / "page.html", check=True)
    assert OOPS in (tmp_path / "page.html").read_text()
    assert not list(RESULTS.glob(".pending*"))


@pytest.mark.parametrize(
    "fault, script",
    [("oops", "guest-failure/replay.sh"), ("ud", "ud/stress-failure/replay-guest.sh")],
)
def test_a_replay_boots_the_same_guest(guest, fault, script):
    words = shlex.split((RESULTS / script).read_text(), comments=True)
    seed = f"HAWSER_SEED={report_of(fault)['seed']}"
    assert words[-7:] == ["run", "--no-device", "--env", seed, "$@", "--", SCRIPT]
