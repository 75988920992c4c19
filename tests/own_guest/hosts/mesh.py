"""Four ranks in one guest, started by mpirun. MPI keeps to shared memory and loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from pysupport.commands import Background
from pysupport.stress_run import HAWSER, TARGET, assert_one_line, hawser, leftovers, uverbs_file
from pysupport.waiting import wait_until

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


def test_the_rank_with_a_finding_keeps_its_evidence(tmp_path):
    """Rank 2 loses its hotplug process. Losing a worker would give its peers findings too."""
    options = f"--mpi --duration 1h --connections 6 --workers 1 --output {tmp_path}"
    with Background(*MPIRUN, HAWSER, "stress", *options.split()) as run:
        # Only a removal shows that rank 2 has left its set-up, where a fault is no finding.
        wait_until(lambda: uverbs_file(TARGET), "the first cycle", timeout=60)
        wait_until(lambda: not uverbs_file(TARGET), "a removal", timeout=60)
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                hotplug = (process / "comm").read_text() == "hawser-plugger\n"
                if hotplug and b"OMPI_COMM_WORLD_RANK=2\0" in (process / "environ").read_bytes():
                    os.kill(int(process.name), signal.SIGKILL)
        assert run.wait(60) == 1

    folders = {json.loads(f.read_text())["rank"]: f.parent for f in tmp_path.glob("*/stress.json")}
    assert set(folders) == {0, 2}
    assert f"mpirun --allow-run-as-root -n {RANKS} " in (folders[2] / "replay.sh").read_text()
    wait_until(lambda: not leftovers(), "the run's devices to go", timeout=30)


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
