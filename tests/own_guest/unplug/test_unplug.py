# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""`hawser stress --device`, in a guest whose hw0 is a virtio PCI device."""

from pathlib import Path

import pytest

from pysupport.nested import NestedRun, cases_in

pytestmark = pytest.mark.host

METHODS = Path(__file__).with_name("methods.py")


@pytest.fixture(scope="module")
def methods():
    return NestedRun(METHODS, "run", "--nic")


def test_every_removal_method(methods):
    assert methods.returncode == 0


@pytest.mark.parametrize("case", cases_in(METHODS))
def test_in_the_guest(methods, case):
    problems = methods.problems(case)
    assert not problems, "\n".join(problems)
