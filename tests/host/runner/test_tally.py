# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Nothing but a clear pass counts as one."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from hawser_test.tally import Tally
from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

GOOD = "<testcase classname='A' name='good' status='run'/>"


def count(tmp_path, cases, status):
    xml = tmp_path / "suite.xml"
    if cases is not None:
        xml.write_text(f"<testsuites><testsuite>{cases}</testsuite></testsuites>")
    tally = Tally()
    tally.add_suite("suite", xml, status)
    return tally.summary().splitlines()[-1]


@pytest.mark.parametrize(
    "cases, status, summary",
    [
        (GOOD * 2, 0, "2 passed, 0 failed"),
        (GOOD + "<testcase><failure/></testcase>", 1, "1 passed, 1 failed"),
        (GOOD + "<testcase><error/></testcase>", 1, "1 passed, 1 failed"),
        (GOOD + "<testcase><skipped/></testcase>", 0, "1 passed, 1 failed"),
        (GOOD + "<testcase status='notrun'/>", 0, "1 passed, 1 failed"),
        (GOOD, 139, "1 passed, 1 failed"),
        (GOOD, None, "1 passed, 1 failed"),
        ("", 0, "0 passed, 1 failed"),
        ("<cut short", 0, "0 passed, 1 failed"),
        (None, 0, "0 passed, 1 failed"),
    ],
)
def test_counts(tmp_path, cases, status, summary):
    assert count(tmp_path, cases, status) == summary


def test_a_reason_stays_text_in_xml(tmp_path):
    Tally().add_failure("guest", "<a> & \x1b", tmp_path / "guest.xml")
    failure = ElementTree.parse(tmp_path / "guest.xml").find("testcase/failure")
    assert failure.get("message") == "<a> & \\x1b"


def run_pytest(tmp_path, source):
    """Run one made-up test file under the project's conftest.py."""
    (tmp_path / "conftest.py").write_text((CHECKOUT / "tests/conftest.py").read_text())
    (tmp_path / "test_made_up.py").write_text(f"import pytest\n{source}\n")
    command = [sys.executable, "-m", "pytest", "-c", CHECKOUT / "setup.cfg", tmp_path]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "source",
    [
        "@pytest.mark.host\ndef test_it(): pytest.skip()",
        "@pytest.mark.host\n@pytest.mark.xfail\ndef test_it(): assert False",
        "pytest.importorskip('no_such_module')",
    ],
    ids=["skip", "xfail", "whole-file"],
)
def test_pytest_fails_on_a_skip(tmp_path, source):
    done = run_pytest(tmp_path, source)
    assert done.returncode != 0
    assert "a skipped or expected failure is a failure" in done.stdout


def test_a_guest_test_is_not_run_on_the_host(tmp_path):
    done = run_pytest(tmp_path, f"def test_it(): open({str(tmp_path / 'ran')!r}, 'w')")
    assert done.returncode == 4
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["--without", "abbey"], "no suite 'abbey'"),
        (["--without", "abi", "abi"], "leaves no suite to run"),
    ],
)
def test_a_mistaken_choice_of_suites_is_not_a_pass(words, complaint):
    command = [CHECKOUT / "scripts/run-tests", *words]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2
    assert complaint in result.stderr
