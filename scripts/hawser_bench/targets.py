# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The project's goals for speed, and whether the figures meet them."""

from dataclasses import asdict, dataclass
from statistics import median
from typing import Any

from .figures import Figure, Figures
from .plan import PARTS

MET, MISSED, UNMEASURED = "met", "MISSED", "not measured"

NOT_SLOWER = 1 / 1.1
NOT_SLOWER_COUNTED = 0.95
MOST_GROWTH = 1.3
MOST_OVER_FLOOR = 1.5
MOST_BYSTANDER_SECONDS = 1

# From this release on, Linux limits its unanswered MADs, and no longer collapses in a burst.
FLOW_CONTROL_SINCE = (6, 17)


@dataclass(frozen=True)
class Race:
    """Stock's time over that of `stack` must be at least `least`, or one of its exceptions."""

    title: str  # {} is the count
    part: str
    workload: str
    phase: str
    least: float | None = None  # not slower
    counted: float | None = None
    without_flow_control: float | None = None
    stack: str = "hawser"

    def goal(self, figures: Figures) -> float:
        if figures.counted:
            return self.counted or NOT_SLOWER_COUNTED
        old = self.without_flow_control if figures.before(FLOW_CONTROL_SINCE) else None
        return old or self.least or NOT_SLOWER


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
    Race("{} connects and disconnects, one at a time", "small", "serial", "life", 1.3, 1.3, 1.5),
    Race("{} connects at once", "storm", "burst", "connect", 3, 2),
    Race("Closing those {}", "storm", "burst", "close", without_flow_control=10),
    Race("Removing the device under {} connections", "teardown", "removal", "remove", 2, 2, 5),
    Race("64 hosts, {} connects to one listener", "hosts", "fan-in", "connect", 3, 3),
    Race("64 hosts, {} reconnects after a restart", "hosts", "restart", "reconnect"),
    Race("16 hosts, {} connects to each other", "hosts", "all-to-all", "connect"),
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


def _can_run(name: str, figures: Figures) -> bool:
    part = next(part for part in PARTS if part.name == name)
    return not part.obstacle(figures.counted, figures.before)


def races(figures: Figures) -> list[Race]:
    return [race for race in RACES if _can_run(race.part, figures)]


def race_verdict(race: Race, figures: Figures) -> str:
    ours = figures.one(race.part, race.workload, race.phase, race.stack)
    if ours and not (ours.clean and figures.has_every_round(ours)):
        return MISSED
    if not ours or not ours.data["speedup"]:
        return UNMEASURED
    return MET if ours.data["speedup"]["median"] >= race.goal(figures) else MISSED


def _check(title: str, value: float | None, most: float, form: str, sound: bool = True) -> Check:
    target = f"at most {form.format(most)}"
    if value is None:
        return Check(title, "-", target, UNMEASURED)
    return Check(title, form.format(value), target, MET if sound and value <= most else MISSED)


def _resent(title: str, figure: Figure | None, below: float) -> Check:
    share = figure.data["resent"] / figure.data["messages"] if figure else None
    return _check(title, share, below, "{:.2%}", share is not None and share < below)


def _over_floor(figures: Figures) -> Check:
    floor = figures.one("small", "floor-window", "exchange")
    connect, close = (figures.one("storm", "burst", phase) for phase in ("connect", "close"))
    title = "Many at once, set up and closed, over the floor"
    if not (floor and connect and close):
        return _check(title, None, MOST_OVER_FLOOR, "{:.2f}x")
    ratio = (connect.seconds_each + close.seconds_each) / floor.seconds_each
    sound = floor.clean and connect.clean and close.clean
    return _check(title, ratio, MOST_OVER_FLOOR, "{:.2f}x", sound)


def _bystander(figures: Figures) -> Check:
    found = [f for f in figures.all if (f.phase, f.stack) == ("bystander", "hawser")]
    slowest = max((figure.data["seconds"]["max"] for figure in found), default=None)
    title = "A bystander's slowest connection in the storms of many hosts"
    return _check(title, slowest, MOST_BYSTANDER_SECONDS, "{:.2f} s", all(f.clean for f in found))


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


def _scale(figures: Figures, part: str, workload: str) -> list[Check]:
    connects = figures.select(part, workload, "connect", "hawser")
    closes = figures.select(part, workload, "close", "hawser")
    if len(connects) != 2:
        return [_check("Cost per connection at scale", None, MOST_GROWTH, "{:.2f}x")]
    few, many = (f"{figure.count:,}" for figure in connects)
    whole = len(closes) == 2 and all(figure.finished for figure in connects + closes)
    cost = memory = None
    if whole:
        small, large = (median(_cost_by_round(*both).values()) for both in zip(connects, closes))
        cost = large / small
        small, large = (figure.data["kernel_bytes_each"] for figure in connects)
        memory = large / small if small and large else None
    failed = sum(figure.data["failed"] for figure in connects + closes)
    title = f"Failures in setting up, holding and closing {few} and {many}"
    over = f"per connection of {many} over that of {few}"
    return [
        _check(title + ("" if whole else " (unfinished)"), failed, 0, "{:,.0f}", whole),
        _check(f"Memory {over}", memory, MOST_GROWTH, "{:.2f}x"),
        _check(f"Cost {over}", cost, MOST_GROWTH, "{:.2f}x"),
    ]


def checks(figures: Figures) -> list[Check]:
    """Judge the goals that are not a race against stock."""
    burst = figures.one("storm", "burst", "connect")
    found = [_resent("Messages resent in the large burst", burst, 0.01), _memory(figures)]
    if not figures.before(FLOW_CONTROL_SINCE):
        found.append(_over_floor(figures))
    if _can_run("hosts", figures):
        fan_in = figures.one("hosts", "fan-in", "connect")
        found += [_resent("Messages resent among 64 hosts", fan_in, 0.02), _bystander(figures)]
    found += _scale(figures, "scale", "spread")
    if "million" in figures.reports:
        found += _scale(figures, "million", "hold")
    return found


def verdicts(figures: Figures) -> list[str]:
    of_races = [race_verdict(race, figures) for race in races(figures)]
    return of_races + [check.verdict for check in checks(figures)]


def _judged_race(race: Race, figures: Figures) -> dict[str, Any]:
    key = (race.part, race.workload, race.phase)
    known = figures.one(*key, "stock") or figures.one(*key, race.stack)
    title = race.title.format(f"{known.count:,}" if known else "N")
    return {
        "title": title,
        **dict(zip(("part", "workload", "phase"), key)),
        "least": race.goal(figures),
        "stack": race.stack,
        "verdict": race_verdict(race, figures),
    }


def judged(figures: Figures) -> dict[str, Any]:
    """Return the key `targets` of bench.json, from which hawser report makes the tables."""
    return {
        "counted": figures.counted,
        "full_size": figures.full_size(),
        "speedups": [_judged_race(race, figures) for race in races(figures)],
        "checks": [asdict(check) for check in checks(figures)],
    }
