"""stress and bench with more than one rank."""

import pytest

from pysupport.vm import vm

pytestmark = pytest.mark.host

PYTEST = ("--", "python3", "-m", "pytest", "-q")


def test_two_hosts():
    assert vm("pair", *PYTEST, "tests/own_guest/hosts/two_hosts.py").returncode == 0


def test_a_mesh_of_four_ranks():
    assert vm("run", *PYTEST, "tests/own_guest/hosts/mesh.py").returncode == 0
