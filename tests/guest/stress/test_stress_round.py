# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The short round of `hawser stress`."""

import json
import os
import re
from pathlib import Path

import pytest

from pysupport import commands, modules
from pysupport.environment import KERNEL, STACK
from pysupport.stress_run import HAWSER, hawser, leftovers
from pysupport.waiting import scaled

CYCLES = 3 if KERNEL.endswith("debug") else 7


@pytest.mark.timeout(scaled(300))
def test_every_cycle_passes_under_the_full_load():
    run = hawser("stress", "--cycles", str(CYCLES), "--json")
    Path(os.environ["HAWSER_RESULTS"], "stress.json").write_text(run.stdout)
    assert run.returncode == 0, run.stderr + run.stdout
    report = json.loads(run.stdout)

    assert (report["result"], report["cycles"], report["findings"]) == ("pass", CYCLES, [])
    assert report["stack"] == STACK
    assert report["object_counts_checked"] == (STACK == "hawser")
    assert report["kernel_memory_checked"] == report["module_references_checked"] == (CYCLES >= 7)
    assert report["transfers"] == 16 * CYCLES + 2
    assert run.stderr.startswith(f"Seed {report['seed']}:")

    least = report["least_at_removal"]
    assert least["connections"] >= 100 and least["messages"] >= 1 and least["handshakes"] >= 1

    removed = report["removed_by_state"]
    assert sum(removed.values()) >= 200 * CYCLES
    assert removed["listening"] == 2 * report["workers"] * CYCLES
    for state in ("bound", "addr_resolved", "route_resolved"):
        assert removed[state] >= CYCLES, state

    totals = report["totals"]
    assert totals["messages"] >= 200 * CYCLES
    assert totals["wildcard_requests"] >= report["workers"] * CYCLES
    assert not leftovers()


@pytest.fixture
def ib_ucm():
    commands.run("modprobe", "ib_ucm")
    yield
    modules.unload("ib_ucm")


@pytest.mark.hawser_only
@pytest.mark.timeout(scaled(300))
def test_both_apis_are_busy_at_every_removal(ib_ucm):
    cycles = 3
    run = hawser("stress", "--api=both", "--connections=30", f"--cycles={cycles}", "--json")
    assert run.returncode == 0, run.stderr + run.stdout
    report = json.loads(run.stdout)

    assert (report["result"], report["api"], report["cycles"]) == ("pass", "both", cycles)
    assert report["least_at_removal"]["connections"] >= 30
    for api, listeners in (("rdma_ucm", 2), ("ib_ucm", 3)):
        share = report["by_api"][api]
        assert share["totals"]["messages"] >= 60 * cycles
        assert share["totals"]["wildcard_requests"] >= report["workers"] * cycles
        assert sum(share["removed_by_state"].values()) >= 60 * cycles
        assert share["removed_by_state"]["listening"] == listeners * report["workers"] * cycles
    assert not leftovers()


@pytest.mark.hawser_only
@pytest.mark.timeout(scaled(300))
def test_lost_rejs_are_no_finding(ib_ucm):
    loss = ("impair", "--drop", "--message=rej", "--direction=sent", "--probability=50%")
    stress = (HAWSER, "stress", "--api=both", "--connections=10", "--cycles=1")
    run = hawser(*loss, "--seed=2", "--", *stress, "--seed=2")
    assert run.returncode == 0, run.stderr + run.stdout
    assert re.search(r"dropped [1-9]", run.stderr + run.stdout)


def test_a_duration_ends_the_run_and_the_summary_is_text():
    run = hawser("stress", "--duration=1ms", "--connections=9", "--workers=3", "--seed=1k")
    assert run.returncode == 0, run.stderr + run.stdout
    assert re.search(r"^Cycles +1 in ", run.stdout, re.MULTILINE)
    assert re.search(r"^  listening +6$", run.stdout, re.MULTILINE)
    assert run.stdout.endswith("pass (seed 1000)\n")
    assert not leftovers()
