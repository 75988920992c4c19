# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The project's goals for speed, and whether the figures meet them."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from .figures import Figure, Figures

MET, MISSED, UNMEASURED = "met", "MISSED", "not measured"

NOT_SLOWER = 1 / 1.1
MOST_RESENT = 0.01
MOST_GROWTH = 1.3


@dataclass(frozen=True)
class Race:
    """Stock's time over that of `stack` must be at least `least`."""

    title: str  # {} is the count
    part: str
    workload: str
    phase: str
    least: float = NOT_SLOWER
    stack: str = "hawser"


def _across_two(stack: str, who: str) -> list[Race]:
    return [
        Race(f"{who}: {what}", "pair", workload, phase, stack=stack)
        for what, workload, phase in (
            ("{} connects and disconnects", "serial", "life"),
            ("{} connects", "burst", "connect"),
            ("closing those {}", "burst", "close"),
            ("{} connects with QPs", "burst-qp", "connect"),
            ("closing those {} with QPs", "burst-qp", "close"),
        )
    ]


RACES = (
    Race("{} connects and disconnects, one at a time", "small", "serial", "life", 1.5),
    Race("{} connects at once", "storm", "burst", "connect", 3),
    Race("Closing those {}", "storm", "burst", "close", 10),
    Race("Removing the device under {} connections", "teardown", "removal", "remove", 5),
    Race("Destroying {} ids with unread events", "teardown", "unread", "destroy", 20),
    Race("One lost REQ, to a known peer", "recovery", "lost-req", "recover", 15),
    Race("One lost REQ, to a new peer", "recovery", "lost-req-new", "recover", 15),
    Race("{} connects across two guests with 1% loss", "lossy", "connect", "connect", 5),
    Race("{} connects at a backlog of 8, server 1 s late", "recovery", "backlog", "connect", 2.5),
    Race("{} connects, 64 at a time", "teardown", "removal", "connect"),
    Race("{} connects and disconnects with QPs", "small", "serial-qp", "life"),
    Race("{} connects at once with QPs", "small", "burst-qp", "connect"),
    Race("Closing those {} with QPs", "small", "burst-qp", "close"),
    Race("cmtime, {} connections", "small", "cmtime", "steps"),
    Race("{} ephemeral binds", "small", "binds", "bind"),
    Race("{} wildcard listeners", "small", "listeners", "listen"),
    *_across_two("hawser", "Two guests"),
    *_across_two("hawser/stock", "Our client, stock server"),
    *_across_two("stock/hawser", "Stock client, our server"),
)


@dataclass(frozen=True)
class Check:
    title: str
    value: str
    target: str
    verdict: str


def race_verdict(race: Race, figures: Figures) -> str:
    ours = figures.one(race.part, race.workload, race.phase, race.stack)
    if ours and not (ours.clean and figures.has_every_round(ours)):
        return MISSED
    if not ours or not ours.data["speedup"]:
        return UNMEASURED
    return MET if ours.data["speedup"]["median"] >= race.least else MISSED


def _check(title: str, value: float | None, most: float, form: str, sound: bool = True) -> Check:
    target = f"at most {form.format(most)}"
    if value is None:
        return Check(title, "-", target, UNMEASURED)
    return Check(title, form.format(value), target, MET if sound and value <= most else MISSED)


def _resent(figures: Figures) -> Check:
    burst = figures.one("storm", "burst", "connect")
    share = burst.data["resent"] / burst.data["messages"] if burst else None
    sound = share is not None and share < MOST_RESENT
    return _check("Messages resent in the large burst", share, MOST_RESENT, "{:.2%}", sound)


def _memory(figures: Figures) -> Check:
    stock, ours = (figures.one("storm", "burst", "connect", s) for s in ("stock", "hawser"))
    title = "Kernel bytes per connection, both ends, against stock's"
    if not (stock and ours and stock.data["kernel_bytes_each"]):
        return Check(title, "-", "at most stock's", UNMEASURED)
    most = stock.data["kernel_bytes_each"]
    return _check(title, ours.data["kernel_bytes_each"], most, "{:,.0f}")


def _cost_by_round(connect: Figure, close: Figure) -> dict[int, float]:
    """Return each round's seconds per connection, for setting up and closing together."""
    set_up = {sample["round"]: sample["seconds"] for sample in connect.data["samples"]}
    return {
        sample["round"]: (set_up[sample["round"]] + sample["seconds"]) / close.count
        for sample in close.data["samples"]
    }


def _scale(figures: Figures) -> list[Check]:
    connects = figures.select("scale", "spread", "connect", "hawser")
    closes = figures.select("scale", "spread", "close", "hawser")
    if len(connects) != 2:
        return [_check("Cost per connection at scale", None, MOST_GROWTH, "{:.2f}x")]
    few, many = (f"{figure.count:,}" for figure in connects)
    whole = len(closes) == 2 and all(figure.finished for figure in connects + closes)
    growth = None
    if whole:
        small, large = (median(_cost_by_round(*both).values()) for both in zip(connects, closes))
        growth = large / small
    failed = sum(figure.data["failed"] for figure in connects + closes)
    title = f"Failures in setting up, holding and closing {few} and {many}"
    return [
        _check(title + ("" if whole else " (unfinished)"), failed, 0, "{:,.0f}", whole),
        _check(f"Cost per connection of {many} over that of {few}", growth, MOST_GROWTH, "{:.2f}x"),
    ]


def checks(figures: Figures) -> list[Check]:
    """Judge the goals that are not a race against stock."""
    return [_resent(figures), _memory(figures), *_scale(figures)]


def verdicts(figures: Figures) -> list[str]:
    return [race_verdict(race, figures) for race in RACES] + [c.verdict for c in checks(figures)]


def _judged_race(race: Race, figures: Figures) -> dict[str, Any]:
    key = (race.part, race.workload, race.phase)
    known = figures.one(*key, "stock") or figures.one(*key, race.stack)
    title = race.title.format(f"{known.count:,}" if known else "N")
    return {**asdict(race), "title": title, "verdict": race_verdict(race, figures)}


def judged(figures: Figures) -> dict[str, Any]:
    """Return the key `targets` of bench.json, from which hawser report makes the tables."""
    return {
        "full_size": figures.full_size(),
        "speedups": [_judged_race(race, figures) for race in RACES],
        "checks": [asdict(check) for check in checks(figures)],
    }
