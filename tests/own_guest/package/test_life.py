# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Install, use and remove the packages, in one guest. life.py has the steps."""

import re
import shutil

import pytest

from hawser_vm import kernels
from life import STEPS
from pysupport.commands import run
from pysupport.environment import CHECKOUT
from pysupport.vm import vm

pytestmark = pytest.mark.host


def download_needs(debs, folder):
    """Fetch what apt would install with the packages. The guest sees the host's packages."""
    plan = run("apt-get", "-s", "--no-install-recommends", "install", "initramfs-tools", *debs)
    if names := re.findall(r"^Inst (?!hawser-)(\S+)", plan, re.MULTILINE):
        run("env", "-C", folder, "apt-get", "download", *names, timeout=600)


@pytest.fixture(scope="module")
def guest(debs, pytestconfig):
    kernel = pytestconfig.getoption("kernel")
    results = CHECKOUT / "build/results/host/package"
    shutil.rmtree(results, ignore_errors=True)
    for name in ("debs", "needs"):
        (results / name).mkdir(parents=True)
    for deb in debs:
        shutil.copy(deb, results / "debs")
    download_needs(debs, results / "needs")
    (results / "steps").touch()
    done = vm(
        *("run", "--kernel", kernel, "--stack", "stock", "--timeout", 3600, "--results", results),
        *("--env", f"PYTHONPATH={CHECKOUT}/tests", "--"),
        *("python3", "tests/own_guest/package/life.py"),
        kernels.obtain(kernel).home / "root",
    )
    return done, (results / "steps").read_text().split()


def test_the_guest_ends_cleanly(guest):
    assert guest[0].returncode == 0, guest[0].stderr


@pytest.mark.parametrize("step", [step.__name__ for step in STEPS])
def test_step(guest, step):
    assert step in guest[1]
