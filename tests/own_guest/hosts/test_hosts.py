# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""stress and bench with more than one rank."""

from pathlib import Path

import pytest

from pysupport.nested import NestedRun, cases_in

pytestmark = pytest.mark.host

TWO_HOSTS = Path(__file__).with_name("two_hosts.py")
MESH = Path(__file__).with_name("mesh.py")


@pytest.fixture(scope="module")
def two_hosts():
    return NestedRun(TWO_HOSTS, "pair")


def test_two_hosts(two_hosts):
    assert two_hosts.returncode == 0


@pytest.mark.parametrize("case", cases_in(TWO_HOSTS))
def test_on_two_hosts(two_hosts, case):
    problems = two_hosts.problems(case)
    assert not problems, "\n".join(problems)


@pytest.fixture(scope="module")
def mesh():
    return NestedRun(MESH, "run")


def test_a_mesh_of_four_ranks(mesh):
    assert mesh.returncode == 0


@pytest.mark.parametrize("case", cases_in(MESH))
def test_in_the_mesh(mesh, case):
    problems = mesh.problems(case)
    assert not problems, "\n".join(problems)
