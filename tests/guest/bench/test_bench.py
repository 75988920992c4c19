# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hawser bench: each workload at a tiny size. Results are checked, and never speed."""

import json
import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from pysupport import modules
from pysupport.environment import ADDRESS, SERIES, STACK
from pysupport.evidence import named_folder
from pysupport.stress_run import HAWSER, hawser
from pysupport.waiting import scaled

QUICK = ("--rounds", "1", "--quiet-time", "1ms")
STORMS = {"fan-in": "connect", "restart": "reconnect", "all-to-all": "connect"}
CONTROL_PORT = 20199
OTHER = "stock" if STACK == "hawser" else "hawser"


def bench(*arguments, status=0):
    run = hawser("bench", "--json", *arguments)
    assert run.returncode == status, run.stderr + run.stdout
    assert_no_leftovers()
    return json.loads(run.stdout)


def assert_no_leftovers():
    for kind in ("infiniband", "net"):
        assert not list(Path("/sys/class", kind).glob("hawser[2-9-]*"))


def samples(report, stack=STACK):
    return {
        (result["workload"], result["phase"]): result["stacks"][stack]["samples"][0]
        for result in report["results"]
    }


@contextmanager
def started(*arguments):
    """A run that has printed its first line of progress."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([HAWSER, "bench", *arguments], **pipes) as process:
        try:
            process.stderr.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.harness
def test_every_workload():
    try:
        report = bench("--workloads", "all", "--count", "1", *QUICK)
    finally:
        modules.unload("hawser_floor")
    assert (report["format_version"], report["result"], report["stacks"]) == (1, "pass", [STACK])
    found = samples(report)
    listed = re.findall(r"^  [* ] ([a-z-]+) +\d+ ", hawser("bench", "--help").stdout, re.MULTILINE)
    assert {workload for workload, _ in found} == set(listed) - set(STORMS)

    for key, sample in found.items():
        assert (sample["finished"], sample["done"], sample["failed"]) == (True, 1, 0), key
        assert sample["seconds"] > 0
    assert found["floor-serial", "exchange"]["messages"] == 5
    if STACK == "hawser":  # Stock counts a message later than these short waits for quiet.
        assert found["serial", "life"]["messages"] >= 5
        assert found["lost-req", "recover"]["resent"] >= 1
        assert found["lost-req-new", "recover"]["resent"] >= 1
    assert found["backlog", "connect"]["seconds"] >= 1


@pytest.mark.distribution_kernel
def test_the_storms_of_many_hosts_run_or_say_why_not():
    arguments = ("--workloads", ",".join(STORMS), "--count", "100", *QUICK)
    if SERIES < (7, 1):
        run = hawser("bench", *arguments)
        assert run.returncode == 3 and "rxe that works in network namespaces" in run.stderr
        assert_no_leftovers()
        return

    found = samples(bench(*arguments))
    for workload, phase in STORMS.items():
        assert (found[workload, phase]["done"], found[workload, phase]["failed"]) == (100, 0)
        assert found[workload, "bystander"]["done"] >= 1


@pytest.mark.harness
def test_swapping_alternates_and_puts_the_stack_back():
    own, stock = os.environ["HAWSER_OWN_ROOT"], os.environ["HAWSER_STOCK_ROOT"]
    roots = ("--own-root", own, "--stock-root", stock)
    options = ("--workloads", "burst:4", "--rounds", "2", "--quiet-time", "1ms", "--json")
    run = hawser("bench", *options, "--stacks", f"{OTHER},{STACK}", *roots, check=True)
    assert re.findall(r"connect, round \d, (\w+)", run.stderr) == [OTHER, STACK, STACK, OTHER]
    for result in json.loads(run.stdout)["results"]:
        assert result["stacks"][STACK]["speedup"]["bound"] == "exact"
        assert [sample["done"] for sample in result["stacks"][OTHER]["samples"]] == [4, 4]


@pytest.mark.harness
def test_the_limit_is_reported():
    report = bench("--workloads", "backlog:2", "--limit", "50ms", *QUICK, status=1)
    sample = samples(report)["backlog", "connect"]
    assert (report["result"], sample["finished"], sample["done"]) == ("fail", False, 0)


@pytest.mark.harness
def test_an_interrupt_cleans_up_and_reports():
    with started("--json", "--workloads", "binds:1,serial:1M", *QUICK) as run:
        run.send_signal(signal.SIGINT)
        output, _ = run.communicate(timeout=scaled(30))
    assert run.returncode == 128 + signal.SIGINT
    assert json.loads(output)["result"] == "interrupted"
    assert list(samples(json.loads(output))) == [("binds", "bind")]
    assert_no_leftovers()


def test_a_client_and_a_server():
    with started("--serve", ADDRESS) as server:
        report = bench("--connect", ADDRESS, "--workloads", "burst-qp:3", *QUICK)
        assert server.wait(scaled(30)) == 0
    assert report["server_kernel"] == report["kernel"]
    assert [sample["done"] for sample in samples(report).values()] == [3, 3]


@pytest.mark.harness
def test_a_server_swaps_only_if_it_was_allowed_to():
    with started("--serve", ADDRESS) as server:
        with socket.create_connection((ADDRESS, CONTROL_PORT)) as line:
            line.sendall(f"hawser-bench-1\nload {OTHER}\n".encode())
            answers = line.makefile().read().splitlines()
        assert server.wait(scaled(30)) == 3
    assert answers[1] == f"error loading the {OTHER} stack needs --own-root and --stock-root"


@pytest.mark.harness
def test_the_replay_of_a_failed_bench_fails_alike(results):
    options = "--workloads serial:100k --limit 1ms --rounds 1 --quiet-time 1ms".split()
    run = hawser("bench", *options, "--output", results / "out")
    folder = named_folder(run.stderr)
    assert (run.returncode, folder) == (1, results / "out/bench-failure")

    again = subprocess.run([folder / "replay.sh"], capture_output=True, text=True)
    assert (again.returncode, named_folder(again.stderr)) == (1, results / "bench-failure")
    assert f"serial:100000 life on {STACK}: not finished within 0.001 s" in again.stdout


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("--workloads sprint", "'sprint' is not a workload"),
        ("--workloads burst:1M", "from 1 to 25000"),
        ("--stacks stock,hawser", "needs --own-root and --stock-root"),
        ("--stacks hawser/stock", "needs --connect"),
        ("--serve 0.0.0.0", "not the wildcard"),
        (f"--connect {ADDRESS} --workloads removal", "one host only"),
    ],
)
@pytest.mark.harness
def test_bad_usage(arguments, words):
    run = hawser("bench", *arguments.split())
    assert (run.returncode, run.stdout) == (2, "")
    assert words in run.stderr
