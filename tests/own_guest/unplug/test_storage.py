# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The ready-made workloads, in a guest of their own, since they start servers in the kernel."""

from pathlib import Path

import pytest

from pysupport.nested import NestedRun, cases_in

pytestmark = pytest.mark.host

STORAGE = Path(__file__).with_name("storage.py")


@pytest.fixture(scope="module")
def storage():
    return NestedRun(STORAGE, "run")


def test_the_guest_survives_them(storage):
    assert storage.returncode == 0


@pytest.mark.parametrize("case", cases_in(STORAGE))
def test_an_example(storage, case):
    problems = storage.problems(case)
    assert not problems, "\n".join(problems)
