"""Four ranks in one guest, started by mpirun. MPI keeps to shared memory and loopback."""

import json
import shutil
import socket
import subprocess

import pytest

from stress.stress_run import HAWSER, assert_one_line, hawser, leftovers

RANKS = 4
MPIRUN = (
    *("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(RANKS)),
    *("--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"),
    *("--mca", "plm", "isolated"),
)


@pytest.fixture(scope="module", autouse=True)
def a_host_name_that_mpirun_takes():
    socket.sethostname("localhost")


def mesh(arguments):
    """Return the one report."""
    command = [*MPIRUN, HAWSER, *arguments.split(), "--mpi", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert (report["result"], report["ranks"]) == ("pass", RANKS)
    return report


@pytest.mark.parametrize("device, listeners", [("", 2), ("--device rxe0 --yes", 1)])
def test_stress(device, listeners):
    report = mesh(f"stress --cycles 2 --connections 6 --workers 1 {device}")
    assert report["removed_by_state"]["listening"] == 2 * RANKS * listeners
    assert report["totals"]["established"] >= 2 * RANKS * 6
    assert not leftovers()


def test_bench():
    report = mesh("bench --workloads serial,burst-qp --count 20 --rounds 1 --quiet-time 1ms")
    assert [result["phase"] for result in report["results"]] == ["life", "connect", "close"]
    for result in report["results"]:
        (sample,) = result["stacks"]["hawser"]["samples"]
        assert (sample["done"], sample["failed"]) == (RANKS * 20, 0)


@pytest.mark.parametrize("command", ["stress", "bench"])
def test_needs_mpirun_and_the_relay(command, tmp_path):
    assert_one_line(hawser(command, "--mpi"), 3, "mpirun must start hawser")
    alone = shutil.copy(HAWSER, tmp_path)
    assert_one_line(hawser(command, "--mpi", executable=alone), 3, "--mpi needs hawser-mpi")


def test_hawser_does_not_load_mpi():
    assert "libmpi" not in subprocess.check_output(["ldd", HAWSER], text=True)
