"""Both guests of a pair run these in step. Guest 1 is the client."""

import json
from pathlib import Path

import pytest

from pysupport.pair import ADDRESS, GUEST, PEER, Line
from pysupport.waiting import scaled
from stress.stress_run import hawser, leftovers

CYCLES, CONNECTIONS, SEED = 2, 8, 7


@pytest.fixture(scope="module")
def line():
    return Line()


def stress(line, *arguments):
    """Return this guest's exit status and report."""
    line.meet()
    settings = f"--cycles {CYCLES} --connections {CONNECTIONS} --seed {SEED}"
    role = f"--connect {PEER} {settings}" if GUEST == 1 else f"--serve {ADDRESS}"
    options = f"--json --device rxe0 --yes --hang-timeout {scaled(5):.0f}s {role}"
    done = hawser("stress", *options.split(), *arguments)
    print(done.stdout, done.stderr)
    assert not leftovers() and Path("/sys/class/infiniband/rxe0").exists()
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("method", ["link", "pci"])
def test_passes(line, method):
    status, report = stress(line, "--removal", method)
    assert (status, report["cycles"], report["seed"]) == (0, CYCLES, SEED)
    assert (report["rank"], report["ranks"]) == (GUEST - 1, 2)
    assert report["totals"]["established"] >= 2 * CYCLES * CONNECTIONS
    assert report["removed_by_state"]["listening"] == 2 * CYCLES * report["workers"]
    if method == "link":
        packets = int(Path("/sys/class/net/hw0/statistics/rx_packets").read_text())
        assert packets > 3 * report["totals"]["established"] / 2


def test_a_finding_stops_both(line):
    failing = ("--remove-command", "echo jammed; false", "--add-command", "true")
    status, report = stress(line, *(failing if GUEST == 2 else ()))
    assert status == 1
    message = report["findings"][0]["message"]
    assert message.endswith("jammed")
    assert message.startswith("rank 1 stopped: ") == (GUEST == 1)
