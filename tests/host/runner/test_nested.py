# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A case of a nested run passes only if its guest says so."""

import pytest

from pysupport.nested import problems_in

pytestmark = pytest.mark.host


@pytest.mark.parametrize(
    "cases, problems",
    [
        ("<testcase name='it'/><testcase name='other'><failure/></testcase>", []),
        ("<testcase name='it'><failure message='no'>why</failure></testcase>", ["guest: no\nwhy"]),
        ("<testcase name='it'/><testcase name='it'><error message=''/></testcase>", ["guest: \n"]),
        ("<testcase name='it'><skipped message='later'/></testcase>", ["guest: later\n"]),
        ("<testcase name='other'/>", ["guest did not run it"]),
    ],
)
def test_a_case(tmp_path, cases, problems):
    (tmp_path / "guest.xml").write_text(f"<testsuite>{cases}</testsuite>")
    assert problems_in(tmp_path / "guest.xml", "it") == problems


def test_a_guest_that_died(tmp_path):
    (problem,) = problems_in(tmp_path / "guest.xml", "it")
    assert "wrote no guest.xml" in problem
