# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line: help, bad usage and unusable environments."""

import os
import re

import pytest

from pysupport import modules
from pysupport.devices import netdev
from pysupport.servers import server
from pysupport.stress_run import FIRST_WILDCARD_PORT, HAWSER, NOBODY, SPARE_ADDRESS, TARGET
from pysupport.stress_run import assert_one_line, hawser, leftovers

pytestmark = pytest.mark.harness


def test_help_and_version():
    assert "stress" in hawser("--help", check=True).stdout
    assert "--connections" in hawser("stress", "--help", check=True).stdout
    assert re.fullmatch(r"hawser \d+\.\d+\.\d+\n", hawser("--version", check=True).stdout)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "name a subcommand"),
        ("strain", "strain"),
        ("stress --fast", "--fast"),
        ("stress --cycles", "--cycles"),
        ("stress --cycles 0", "--cycles: '0' is not a whole number from 1"),
        ("stress --workers 65", "from 0 to 64"),
        ("stress --api verbs", "'verbs' is not rdma_ucm, ib_ucm or both"),
        ("stress --duration 90", "such as 500ms, 90s"),
        ("stress --connections \x1b[2J", r"'\x1b[2J'"),
    ],
)
def test_bad_usage(arguments, words):
    assert_one_line(hawser(*arguments.split()), 2, words)


def test_needs_root():
    # By descriptor, since the checkout may lie where this user cannot go.
    with open(HAWSER, "rb") as program:
        fd = program.fileno()
        run = hawser("stress", executable=f"/proc/self/fd/{fd}", pass_fds=[fd], user=NOBODY)
    assert_one_line(run, 3, "must run as root")


def test_a_bad_slowdown():
    run = hawser("stress", env={**os.environ, "HAWSER_SLOWDOWN": "slow"})
    assert_one_line(run, 3, "HAWSER_SLOWDOWN")


def test_leaves_an_interface_of_its_own_name_alone():
    with netdev(TARGET):
        assert_one_line(hawser("stress"), 3, f"named {TARGET} exists")
        assert len(leftovers()) == 1


def test_an_address_in_use():
    with netdev("taken0", f"{SPARE_ADDRESS}/24"):
        assert_one_line(hawser("stress"), 3, f"{SPARE_ADDRESS}, which taken0 has")


def test_a_port_in_use():
    with server("rping", "-s", "-p", FIRST_WILDCARD_PORT):
        run = hawser("stress")
    assert (run.returncode, run.stdout) == (3, "")
    assert f"hawser: bind 0.0.0.0:{FIRST_WILDCARD_PORT}, which another program" in run.stderr
    assert not leftovers()


@pytest.mark.parametrize("api", ["ib_ucm", "both"])
def test_needs_ib_ucm_to_be_loaded(api):
    assert_one_line(hawser("stress", "--api", api), 3, "ib_ucm is not loaded")
    assert modules.owner("ib_ucm") is None


def test_loads_no_stack_of_its_own_choosing():
    modules.unload("rdma_ucm")
    try:
        assert_one_line(hawser("stress"), 3, "rdma_ucm is not loaded")
        assert modules.owner("rdma_ucm") is None
    finally:
        modules.load_cm()
