# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What real runs of hawser stress leave behind."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pysupport.environment import STACK
from pysupport.evidence import named_folder
from pysupport.stress_run import HAWSER, cycling, hawser, leftovers
from pysupport.waiting import wait_until
from test_stress_disturbed import SHORT_PATIENCE, open_target

pytestmark = [pytest.mark.harness, pytest.mark.usefixtures("results")]


@pytest.fixture
def hostile_name():
    """Gives this process a name, and returns it as every output must show it."""
    comm = Path("/proc/self/comm")
    before = comm.read_bytes().strip()
    comm.write_bytes(b'<b>&"\x1b[2J\xff]]>')
    yield r'<b>&"\x1b[2J\xff]]>'
    comm.write_bytes(before)


def test_a_pass(results):
    places = ("--output", results / "out", "--junit", results / "junit.xml")
    run = hawser("stress", "--json", "--cycles", "1", "--connections", "6", *places, check=True)

    assert {path.name for path in results.rglob("*")} == {"out", "stress.json", "junit.xml"}
    assert (results / "out/stress.json").read_text() == run.stdout
    suite = ElementTree.parse(results / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["1", "0", "0"]
    report = json.loads(run.stdout)
    (removal,) = report["removals"]
    assert 0 < removal["start_seconds"] < report["seconds"]["total"] - removal["seconds"]
    assert removal["connections"] >= 6


def test_a_hang_leaves_one_folder(results, tmp_path, hostile_name):
    junit, page = tmp_path / "junit.xml", tmp_path / "page.html"
    with cycling(*SHORT_PATIENCE, "--junit", junit, stderr=subprocess.PIPE) as run:
        with wait_until(open_target, "the uverbs file"):
            stderr = run.process.stderr.read()
            status, report = run.finish()

    folder = named_folder(stderr)
    assert (status, list(results.iterdir())) == (1, [folder])
    files = {path.name: path.read_text("ascii") for path in folder.iterdir()}
    assert json.loads(files["stress.json"]) == report
    assert report["removals"][-1]["seconds"] is None
    assert files["seed"] == f"{report['seed']}\n"
    replay = shlex.split(files["replay.sh"], comments=True)
    assert replay[-2:] == ["--seed", str(report["seed"])]
    assert {str(HAWSER), "--json", *SHORT_PATIENCE} < set(replay) and "--junit" not in replay
    assert "test_a_hang_leaves_one_folder" in files["kernel.log"]
    assert re.search(r"^client of .*\n(  .*\n)+  .* DEVICE_REMOVAL$", files["ids.txt"], re.M)
    assert ("203.0.113.201" in files["kernel-ids.txt"]) == (STACK == "hawser")

    assert report["findings"][0]["holders"] == [{"pid": os.getpid(), "name": hostile_name}]
    assert hostile_name in files["report.txt"]
    assert hostile_name in ElementTree.parse(junit).findtext(".//failure")
    hawser("report", folder / "stress.json", "--output", page, check=True)
    assert "unfinished" in page.read_text("ascii") and "<b>&" not in page.read_text()
    assert not re.search(r"[^ -~\n]", "".join(files.values()) + stderr)


@pytest.mark.parametrize(
    "status, arguments, words",
    [
        (3, "stress --output /usr/out", "--output: cannot write in /usr/out: Read-only"),
        (3, "bench --junit /dev/null/a.xml", "--junit: cannot write /dev/null/a.xml: Not a dir"),
        (2, "stress --output out --junit --json", "--junit: needs a path"),
    ],
)
def test_a_bad_place_is_refused_before_the_run(results, status, arguments, words):
    run = hawser(*arguments.split(), cwd=results)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (status, "", 1)
    assert words in run.stderr
    assert not leftovers() and not list(results.iterdir())
