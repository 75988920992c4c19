# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Every suite is where the runner looks, and none is another's library."""

import re

import pytest

from hawser_test import suites
from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

TESTS = CHECKOUT / "tests"
FOLDERS = [TESTS / suite.place / suite.name for suite in suites.discover()]


def test_no_test_is_outside_a_suite():
    sources = [*TESTS.rglob("test_*.py"), *TESTS.rglob("*_test.cpp")]
    known = {*FOLDERS, TESTS / "support"}
    assert [source for source in sources if not known & set(source.parents)] == []


def test_no_two_suites_have_one_name():
    assert len({folder.name for folder in FOLDERS}) == len(FOLDERS)


def test_no_suite_uses_the_files_of_another():
    uses = []
    for folder in (*FOLDERS, TESTS / "support", TESTS / "pysupport"):
        others = "|".join([*(other.name for other in FOLDERS if other != folder), *suites.PLACES])
        for pattern, use in (
            ("*.[ch]*", rf'^#include "(\.\./)*({others})/.*'),
            ("CMakeLists.txt", rf"(\.\.|tests/\w+)/({others})/.*"),
            ("*.py", rf"^(from|import) ({'|'.join(suites.PLACES)})\b.*"),
        ):
            for file in folder.rglob(pattern):
                if "__pycache__" not in file.parts:
                    found = re.finditer(use, file.read_text(), re.MULTILINE)
                    uses += [f"{file}: {match[0]}" for match in found]
    # userspace/tools has headers, and is no suite.
    assert [use for use in uses if not re.search(r'"tools/\w+/', use)] == []
