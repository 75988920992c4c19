# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The tests of sid's rdma-core, and the newest kernel's own, pass on Hawser as they do on stock."""

import json
import shutil

import pytest

from hawser_vm import kernels
from pysupport.environment import CHECKOUT
from pysupport.vm import vm

pytestmark = pytest.mark.host

STACKS = ("stock", "hawser")

RDMA_CORE = """
    ip link add rxev type veth && ip address add 198.51.100.1/24 dev rxev &&
    ip link set rxev up && ip link set veth0 up && rdma link add rxev type rxe netdev rxev &&
    python3 tests/guest/pyverbs/rdma_core_driver.py rxev 198.51.100.1 /tmp &&
    cp /tmp/results.json /results
"""


def guest(stack, results, *command):
    return vm(
        *("run", "--kernel", "newest", "--stack", stack, "--userland", "sid", "--no-device"),
        *("--poison", "--results", results, "--env", f"PYTHONPATH={CHECKOUT}/tests"),
        *("--", *command),
    )


def empty_folder(name):
    folder = CHECKOUT / "build/results/host/upstream" / name
    shutil.rmtree(folder, ignore_errors=True)
    return folder


@pytest.mark.parametrize("stack", STACKS)
def test_rdmacm(stack):
    results = empty_folder(f"rdmacm-{stack}")
    assert guest(stack, results, "sh", "-c", RDMA_CORE).returncode == 0
    problems = json.loads((results / "results.json").read_text())
    assert len(problems) >= 10
    assert {name: text for name, text in problems.items() if text} == {}


@pytest.mark.parametrize("stack", STACKS)
def test_the_selftests_that_use_the_connection_manager(stack):
    results = empty_folder(f"selftests-{stack}")
    selftests = kernels.source_of("newest") / "tools/testing/selftests"
    shutil.copytree(selftests / "kselftest", results / "kselftest")
    (results / "rdma").mkdir()
    scripts = [file for file in selftests.glob("rdma/*.sh") if "rping" in file.read_text()]
    assert scripts
    for script in scripts:
        # Guests keep to the addresses that are reserved for documentation.
        text = script.read_text().replace("1.1.1.", "192.0.2.")
        (results / "rdma" / script.name).write_text(text)
    run_all = 'for script in /results/rdma/*.sh; do bash "$script" || exit; done'
    assert guest(stack, results, "sh", "-c", run_all).returncode == 0
