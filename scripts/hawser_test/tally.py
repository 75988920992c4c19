# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Count results from JUnit XML, distrusting anything short of a clear pass."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from hawser_vm.outcome import printable


def _passed(case: ElementTree.Element) -> bool:
    trouble = any(child.tag in ("failure", "error", "skipped") for child in case)
    return not trouble and case.get("status", "run") == "run"


@dataclass
class Tally:
    passed: int = 0
    failures: list[str] = field(default_factory=list)

    def add_suite(self, label: str, xml: Path, status: int | None) -> None:
        """Count a suite's cases. status is its exit status, or None if it never ended."""
        try:
            cases = list(ElementTree.parse(xml).iter("testcase"))
        except (OSError, ElementTree.ParseError):
            cases = []
        failed = [case for case in cases if not _passed(case)]
        self.passed += len(cases) - len(failed)
        self.failures += [f"{label}: {case.get('classname')}.{case.get('name')}" for case in failed]
        ending = "did not finish" if status is None else f"exited with {status}"
        if not cases:
            self.add_failure(label, f"{ending} and reported no test", xml)
        elif status != 0 and not failed:
            self.add_failure(label, ending, xml.with_stem(f"{xml.stem}-exit"))

    def add_failure(self, label: str, reason: str, xml: Path) -> None:
        """Count a failure that no suite reported, and give it JUnit XML of its own."""
        self.failures.append(f"{label}: {reason}")
        suite = ElementTree.Element("testsuite", name=label, tests="1", failures="1")
        case = ElementTree.SubElement(suite, "testcase", classname=label, name="completes")
        ElementTree.SubElement(case, "failure", message=printable(reason))
        xml.parent.mkdir(parents=True, exist_ok=True)
        ElementTree.ElementTree(suite).write(xml, encoding="utf-8", xml_declaration=True)

    def summary(self) -> str:
        lines = [f"FAILED {printable(failure)}" for failure in self.failures]
        return "\n".join([*lines, f"{self.passed} passed, {len(self.failures)} failed"])
