# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Each test that docs/testing.md names exists."""

import fnmatch
import functools
import re

import pytest

from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

ROWS = re.findall(r"^\| (\d+) \|.*\|(.*)\|$", (CHECKOUT / "docs/testing.md").read_text(), re.M)


@functools.cache
def defined_in(suite):
    """Go by the sources, so that nothing has to be built."""
    names = []
    for source in CHECKOUT.glob(f"tests/*/{suite}/*_test.cpp"):
        found = re.findall(r"^\w*TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)", source.read_text(), re.M)
        names += [f"{fixture}.{name}" for fixture, name in found]
    for source in CHECKOUT.glob(f"tests/*/{suite}/test_*.py"):
        names += re.findall(r"^def (test_\w+)", source.read_text(), re.M)
    return names


def test_the_rows_are_numbered_without_a_gap():
    assert ROWS
    assert [int(number) for number, _ in ROWS] == list(range(1, len(ROWS) + 1))


def test_each_row_names_tests_that_exist():
    problems = []
    for number, cell in ROWS:
        named = re.findall(r"`([^`/]+)/([^`]+)`", cell)
        if not named:
            problems.append(f"row {number} names no test")
        for suite, pattern in named:
            if not fnmatch.filter(defined_in(suite), pattern):
                problems.append(f"row {number}: no test is {suite}/{pattern}")
    assert not problems
