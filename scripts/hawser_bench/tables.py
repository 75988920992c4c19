# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The results as Markdown."""

from . import targets
from .figures import Figure, Figures

Row = list[str]

SIGNS = {"exact": "", "at_least": "> ", "at_most": "< "}


def _table(head: Row, rows: list[Row]) -> str:
    widths = [max(map(len, column)) for column in zip(head, *rows)]
    rule = ["-" * width for width in widths]
    lines = (" | ".join(map(str.ljust, row, widths)) for row in (head, rule, *rows))
    return "".join(f"| {line} |\n" for line in lines)


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def _median(figure: Figure | None) -> str:
    if not figure:
        return "-"
    seconds = figure.data["seconds"]
    spread = (seconds["max"] - seconds["min"]) / seconds["median"]
    notes = [f"{spread:.0%}"]
    notes += [f"{figure.data[key]:,} {key}" for key in ("failed", "unfinished") if figure.data[key]]
    return f"{'' if figure.finished else '> '}{_time(figure.seconds)} ({', '.join(notes)})"


def _speedup(figure: Figure | None) -> str:
    ratio = figure.data["speedup"] if figure else None
    if not ratio or ratio["bound"] not in SIGNS:
        return "-"
    return f"{SIGNS[ratio['bound']]}{ratio['median']:.2f}x"


def _latency(figure: Figure) -> str:
    return " / ".join(_time(figure.data[key]) for key in ("p50_seconds", "p99_seconds"))


def _resent(figure: Figure) -> str:
    messages = figure.data["messages"]
    return f"{figure.data['resent'] / messages:.1%}" if messages else "-"


def _races(figures: Figures) -> list[str]:
    times, details = [], []
    for race in targets.RACES:
        stock, ours = (
            figures.one(race.part, race.workload, race.phase, stack)
            for stack in ("stock", race.stack)
        )
        known = stock or ours
        title = race.title.format(f"{known.count:,}" if known else "N")
        verdict = targets.race_verdict(race, figures)
        least = f"{race.least:.2g}x"
        times.append([title, _median(stock), _median(ours), _speedup(ours), least, verdict])
        if stock and ours and race.least > 1:
            details.append([title, _latency(stock), _latency(ours), _resent(stock), _resent(ours)])
    return [
        _table(["Workload", "Stock", "Hawser", "Speed-up", "At least", "Result"], times),
        _table(
            ["Workload", "Stock p50 / p99", "Hawser p50 / p99", "Stock resent", "Hawser resent"],
            details,
        ),
    ]


def _floor(figures: Figures) -> str:
    rows = []
    for title, floor_name, part, workload, phases in (
        ("One at a time", "floor-serial", "small", "serial", ("life",)),
        ("Many at once", "floor-window", "storm", "burst", ("connect", "close")),
    ):
        floor = figures.one("small", floor_name, "exchange")
        row = [title, _time(floor.each if floor and floor.clean else None)]
        for stack in ("stock", "hawser"):
            found = [f for phase in phases if (f := figures.one(part, workload, phase, stack))]
            if floor and floor.clean and len(found) == len(phases):
                each = sum(figure.each for figure in found)
                sign = "" if all(figure.finished for figure in found) else "> "
                row.append(f"{sign}{_time(each)} ({each / floor.each:.1f}x)")
            else:
                row.append("-")
        rows.append(row)
    return _table(["A connection's whole life", "Floor", "Stock", "Hawser"], rows)


def _origin(figures: Figures) -> str:
    reports = figures.reports
    kernels = ", ".join(sorted({report["kernel"] for report in reports.values()}))
    rounds = ", ".join(f"{name} {report['rounds']}" for name, report in reports.items())
    limits = " or ".join(sorted({f"{report['limit_seconds']:g} s" for report in reports.values()}))
    reduced = "**Counts were reduced, so these results say nothing about the targets.**\n"
    return ("" if figures.full_size() else reduced) + (
        f"Linux {kernels} in QEMU guests, on rxe. The limit for one phase was {limits}.\n"
        f"Rounds of each part: {rounds}.\n"
        "Times are medians, with the range over the median in brackets.\n"
    )


def markdown(figures: Figures) -> str:
    times, details = _races(figures)
    checks = [[c.title, c.value, c.target, c.verdict] for c in targets.checks(figures)]
    others = _table(["Figure", "Hawser", "Target", "Result"], checks)
    return "\n".join([_origin(figures), times, others, details, _floor(figures)])
