# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""How scripts/bench judges reports. The reports here are made up."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from hawser_bench import targets
from hawser_bench.figures import Figures
from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host

BURST = next(race for race in targets.RACES if (race.part, race.phase) == ("storm", "connect"))


def figure(seconds, speedup=None, bound="exact", **changes):
    return {
        "seconds": {"median": seconds, "min": seconds, "max": seconds},
        "speedup": speedup and {"median": speedup, "bound": bound},
        **{"p50_seconds": 0.1, "p99_seconds": 0.2, "kernel_bytes_each": 5000},
        **{"unfinished": 0, "failed": 0, "messages": 1000, "resent": 0},
        "samples": [{"round": 1, "seconds": seconds}],
        **changes,
    }


def report(*results):
    keys = ("workload", "phase", "count", "stacks")
    head = {"format_version": 1, "kernel": "6.12.0", "rounds": 1, "limit_seconds": 60}
    head["stacks"] = list(results[0][-1])
    return {**head, "results": [dict(zip(keys, result)) for result in results]}


def storm(ours, stock=None):
    return report(("burst", "connect", 16000, {"stock": stock or figure(30), "hawser": ours}))


def run_script(folder):
    command = [CHECKOUT / "scripts/bench", "--no-run", "--output", folder]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "ours, verdict",
    [
        (figure(10, 3.0), targets.MET),
        (figure(10, 3.0, "at_least"), targets.MET),
        (figure(10, 2.99), targets.MISSED),
        (figure(1, 30.0, failed=1), targets.MISSED),
        (figure(1, 30.0, "at_most", unfinished=1), targets.MISSED),
        (figure(1), targets.UNMEASURED),
    ],
)
def test_a_race(ours, verdict):
    assert targets.race_verdict(BURST, Figures({"storm": storm(ours)})) == verdict


def marked(result, **marks):
    return {**result, **marks}


@pytest.mark.parametrize(
    "marks, goals",
    [
        ({"kernel": "6.12.0"}, [3, 10]),
        ({"kernel": "7.3.8"}, [3, targets.NOT_SLOWER]),
        ({"kernel": "7.3.8", "counted": True}, [2, 0.95]),
    ],
)
def test_the_goals_follow_the_rival_and_the_clock(marks, goals):
    judged = targets.judged(Figures({"storm": marked(storm(figure(1)), **marks)}))["speedups"]
    assert [race["least"] for race in judged if race["part"] == "storm"] == goals
    parts = {race["part"] for race in judged}
    assert ("pair" in parts, "hosts" in parts) == ("counted" not in marks, goals[1] != 10)


def test_counted_and_timed_parts_are_never_mixed(tmp_path):
    (tmp_path / "storm.json").write_text(json.dumps(storm(figure(1))))
    (tmp_path / "curve.json").write_text(json.dumps(marked(storm(figure(1)), counted=True)))
    run = run_script(tmp_path)
    assert (run.returncode, run.stdout) == (3, "")
    assert "give each kind its own folder" in run.stderr


@pytest.mark.parametrize(
    "bystander, resent, verdict",
    [(figure(0.9), 19, targets.MET), (figure(1.1), 20, targets.MISSED)]
    + [(figure(0.1, failed=1), 20, targets.MISSED)],
)
def test_the_storms_of_many_hosts(bystander, resent, verdict):
    hosts = report(
        ("fan-in", "connect", 16000, {"hawser": figure(1, resent=resent)}),
        ("restart", "bystander", 16000, {"hawser": bystander}),
    )
    checks = targets.checks(Figures({"hosts": marked(hosts, kernel="7.3.8")}))
    assert [check.verdict for check in checks if "hosts" in check.title] == [verdict, verdict]


def test_nothing_is_met_without_figures():
    assert set(targets.verdicts(Figures({}))) == {targets.UNMEASURED}


@pytest.mark.parametrize(
    "resent, memory, verdict", [(9, 5000, targets.MET), (10, 5001, targets.MISSED)]
)
def test_resends_and_memory(resent, memory, verdict):
    figures = Figures({"storm": storm(figure(1, 30.0, resent=resent, kernel_bytes_each=memory))})
    assert [check.verdict for check in targets.checks(figures)[:2]] == [verdict, verdict]


@pytest.mark.parametrize("close, verdict", [(15, targets.MET), (17, targets.MISSED)])
def test_scale_counts_both_phases(close, verdict):
    times = [("connect", 10, 1), ("close", 10, 1), ("connect", 100, 10), ("close", 100, close)]
    scale = report(*(("spread", p, count, {"hawser": figure(s)}) for p, count, s in times))
    assert targets.checks(Figures({"scale": scale}))[-1].verdict == verdict


def test_a_miss_is_printed_and_is_the_exit_status(tmp_path):
    stock = figure(60, unfinished=1, failed=7)
    (tmp_path / "storm.json").write_text(json.dumps(storm(figure(30, 2.0, "at_least"), stock)))
    run = run_script(tmp_path)
    assert run.returncode == 1, run.stderr
    row = next(line for line in run.stdout.splitlines() if "16,000 connects at once" in line)
    cells = [cell.strip() for cell in row.split("|")[2:-1]]
    assert cells == ["> 60 s (0%, 7 failed, 1 unfinished)", "30 s (0%)", "> 2.00x", "3x", "MISSED"]
    assert row in (tmp_path / "results.md").read_text()
    assert list(json.loads((tmp_path / "bench.json").read_text())["parts"]) == ["storm"]
    assert "at least" in "".join(ElementTree.parse(tmp_path / "cost.svg").getroot().itertext())


def test_the_floor_and_the_curve(tmp_path):
    bursts = [
        ("burst", phase, count, {"stock": figure(count / 100), "hawser": figure(count / 1000)})
        for count in (2000, 1000)
        for phase in ("connect", "close")
    ]
    floor = report(("floor-window", "exchange", 2000, {"hawser": figure(1)}))
    (tmp_path / "storm.json").write_text(json.dumps(report(*bursts)))
    (tmp_path / "small.json").write_text(json.dumps({**floor, "kernel": "<b>|\x1b"}))
    text = run_script(tmp_path).stdout
    assert "| Many at once | 0.5 ms | 20 ms (40.0x) | 2 ms (4.0x) |" in " ".join(text.split())
    assert r"Linux 6.12.0, \<b>\|\x1b in" in text

    panel = ElementTree.parse(tmp_path / "cost.svg").find("{*}svg")
    (stock, ours) = (
        [[float(dot.get(key).rstrip("%")) for key in ("cx", "cy")] for dot in dots]
        for dots in (curve.findall("{*}circle") for curve in panel.findall("{*}g"))
    )
    level = float(panel.find("{*}line[@class='floor']").get("y1").rstrip("%"))
    assert stock[0][0] == ours[0][0] < stock[1][0] == ours[1][0]
    assert stock[0][1] == stock[1][1] < ours[0][1] == ours[1][1] < level


def test_a_report_that_cannot_be_read(tmp_path):
    (tmp_path / "storm.json").write_text('{"format_version": 2}')
    run = run_script(tmp_path)
    assert (run.returncode, run.stdout) == (3, "")
    assert "is not a report of format 1" in run.stderr
