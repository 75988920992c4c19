# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The reports of the parts, merged."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .plan import PARTS, is_before

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Figure:
    """One stack's rounds of one phase. docs/bench.md describes the keys of `data`."""

    part: str
    workload: str
    phase: str
    count: int
    stack: str
    data: dict[str, Any]

    @property
    def finished(self) -> bool:
        return not self.data["unfinished"]

    @property
    def seconds_each(self) -> float:
        return float(self.data["seconds"]["median"] / self.count)

    @property
    def clean(self) -> bool:
        return self.finished and not self.data["failed"]


class Figures:
    def __init__(self, reports: dict[str, dict[str, Any]]) -> None:
        self.reports = reports
        clocks = {report.get("counted", False) for report in reports.values()}
        if len(clocks) > 1:
            raise ValueError("some parts are counted and some timed; give each kind its own folder")
        self.counted = any(clocks)
        self.all = [
            Figure(part, result["workload"], result["phase"], result["count"], stack, data)
            for part, report in reports.items()
            for result in report["results"]
            for stack, data in result["stacks"].items()
            if data["samples"]
        ]

    @classmethod
    def load(cls, folder: Path) -> "Figures":
        """Read the parts that have been run. Raise ValueError for one that cannot be used."""
        reports = {}
        for part in PARTS:
            path = folder / f"{part.name}.json"
            if path.exists():
                try:
                    reports[part.name] = json.loads(path.read_bytes())
                    version = reports[part.name]["format_version"]
                except (ValueError, KeyError, TypeError):
                    version = None
                if version != FORMAT_VERSION:
                    raise ValueError(f"{path} is not a report of format {FORMAT_VERSION}")
        return cls(reports)

    def select(self, part: str, workload: str, phase: str, stack: str) -> list[Figure]:
        """Return the matches, from the smallest count up."""
        key = (part, workload, phase, stack)
        found = [f for f in self.all if (f.part, f.workload, f.phase, f.stack) == key]
        return sorted(found, key=lambda figure: figure.count)

    def one(self, part: str, workload: str, phase: str, stack: str = "hawser") -> Figure | None:
        found = self.select(part, workload, phase, stack)
        return found[-1] if found else None

    def before(self, release: tuple[int, int]) -> bool:
        """Whether the guests' kernel was older than that."""
        return any(is_before(report["kernel"], release) for report in self.reports.values())

    def full_size(self) -> bool:
        planned = {(part.name, *workload) for part in PARTS for workload in part.workloads}
        return all((f.part, f.workload, f.count) in planned for f in self.all)

    def has_every_round(self, figure: Figure) -> bool:
        return bool(len(figure.data["samples"]) == self.reports[figure.part]["rounds"])
