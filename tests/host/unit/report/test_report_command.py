# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hawser report. The files in released/ come from real runs of hawser 0.1.0: never edit them."""

import json
import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pysupport.environment import BIN

pytestmark = pytest.mark.host

HAWSER = os.environ.get("HAWSER", BIN / "hawser")
RELEASED = Path(__file__).resolve().parent / "released"
PASS = (RELEASED / "stress-pass.json").read_text()
PAGE = Path("hawser-report.html")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text())


def page_of(*results):
    """The page's body. Reading it as XML also checks that every tag is closed."""
    names = [f"{number}.json" for number in range(len(results))]
    for name, result in zip(names, results):
        Path(name).write_bytes(result if isinstance(result, bytes) else json.dumps(result).encode())
    subprocess.run([HAWSER, "report", *names], check=True)
    html = PAGE.read_text("ascii")
    assert not re.search(r"[^ -~\n]|\b(nan|inf)\b|url\(|src=|href='[^#]", html)
    return ElementTree.fromstring(html[html.index("<body>") : html.index("</html>")])


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def figure(page, title):
    (found,) = [one for one in page.iter("figure") if one.findtext(".//h3").startswith(title)]
    return found


def percent(element, attribute):
    return float(element.get(attribute).rstrip("%"))


def refused(status, reason, *arguments):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = subprocess.run([HAWSER, *arguments], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (status, "")
    assert re.fullmatch(r"hawser: [ -~]+\n", run.stderr)
    assert reason in run.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["stress-pass", "stress-hang"])
def test_a_released_stress_result_opens_whole(name):
    result = released(name)
    text = words(page_of(result))
    for key in ("seed", "kernel", "workers", "api", "result"):
        assert f"{key} {result[key]}" in text
    for key, count in {**result["totals"], **result["removed_by_state"]}.items():
        assert f"{key} {count:,}".replace("_", " ") in text.replace("_", " ")
    for finding in result["findings"]:
        tasks = [task["name"] for task in finding["holders"] + finding["blocked"]]
        frames = [frame for task in finding["blocked"] for frame in task["stack"]]
        for line in (finding["message"], *finding["details"], *tasks, *frames):
            assert line in text


def test_a_released_bench_result_opens_whole():
    result = released("bench-pair")
    page = page_of(result)
    cells = [entry["stacks"][stack] for entry in result["results"] for stack in result["stacks"]]
    speedups = [cell["speedup"]["median"] for cell in cells if cell["speedup"]]
    plot = figure(page, "Speed-up over stock")
    assert [value.text for value in plot.iter("b")] == [f"{ratio:.2f}x" for ratio in speedups]
    bars = [line for line in plot.iter("line") if line.get("class").startswith("bar")]
    assert [percent(bar, "x2") > percent(bar, "x1") for bar in bars] == [r > 1 for r in speedups]

    dots = figure(page, "Latency").findall(".//circle[@class='dot']")
    assert len(dots) == len(cells)
    places = sorted(zip([cell["p50_seconds"] for cell in cells], [percent(d, "cx") for d in dots]))
    assert places == sorted(places, key=lambda place: place[1]) and places[0][1] < places[-1][1]
    assert len(figure(page, "Whole phases").findall(".//tr")) == 1 + len(cells)


def test_a_phase_that_met_the_limit_gives_a_finding_and_only_a_bound():
    result = released("bench-limit")
    result["results"][0]["stacks"]["hawser"]["speedup"].update(median=3, bound="at_least")
    result["results"][1]["stacks"]["hawser"]["speedup"].update(bound="unknown")
    page = page_of(result)
    assert "burst:400 connect on stock: 1 round not finished within 150 ms" in words(page)
    assert [value.text for value in figure(page, "Speed-up").iter("b")] == ["at least 3.00x"]


def test_the_gathered_results_of_make_bench():
    parts = {"pair": released("bench-pair"), "storm": released("bench-limit")}
    page = page_of({"format_version": 1, "parts": parts})
    assert page.findtext("h1") == "1 run failed, 1 passed"
    assert page.findtext("section//code") == "0.json, part storm"


def with_removals(times):
    result = released("stress-pass")
    result["seconds"]["total"] = len(times)
    result["removals"] = [
        {"cycle": index + 1, "start_seconds": index, "seconds": seconds, "connections": 7}
        for index, seconds in enumerate(times)
    ]
    return result


def test_the_timeline_places_each_removal():
    marks = list(figure(page_of(with_removals([0.5, 2, 1, None])), "Timeline").iter("g"))
    places = [[percent(mark.find("circle"), axis) for axis in ("cx", "cy")] for mark in marks]
    assert places == [[0, 75], [25, 0], [50, 50], [75, 0]]
    assert marks[3].findtext("title") == "Cycle 4, 7 connections: unfinished"


def test_a_long_timeline_stays_small_and_keeps_its_outlier():
    times = [0.01] * 20000
    times[12345] = 9
    marks = list(figure(page_of(with_removals(times)), "Timeline").iter("title"))
    assert len(marks) == 200
    assert "Cycle 12,346, 7 connections: 9 s" in [mark.text for mark in marks]


def test_stress_runs_are_compared_only_at_the_same_load():
    ours, stock = released("stress-pass"), released("stress-pass")
    stock["stack"] = "stock"
    ours["seconds"]["remove"], stock["seconds"]["remove"] = 3, 6
    unlike = [{"connections": 5}, {"device": "rxe0", "removal": "pci"}, {"ranks": 4}]
    plot = figure(page_of(ours, stock, *({**stock, **keys} for keys in unlike)), "Mean removal")
    assert [words(row) for row in plot.findall(".//*[@class='row']")] == ["hawser 1 s", "stock 2 s"]


def test_runs_that_stopped_at_once():
    stress = {**with_removals([]), "cycles": 0, "least_at_removal": None, "removed_by_state": {}}
    bench = {**released("bench-pair"), "results": [], "result": "interrupted"}
    page = page_of(stress, with_removals([None]), with_removals([0]), bench)
    assert page.findtext("h1") == "1 run interrupted, 3 passed"


@pytest.mark.parametrize("name", ["stress-hang", "bench-limit"])
def test_text_stays_text_wherever_it_is(name):
    hostile = "</pre><script a='\"'>&lt;{}\x1b\0\u202e"

    def taint(value, key=None):
        if isinstance(value, dict):
            return {k.replace("stock", hostile): taint(item, k) for k, item in value.items()}
        if isinstance(value, list):
            return [taint(item) for item in value]
        return hostile if isinstance(value, str) and key not in ("command", "result") else value

    page = page_of({**taint(released(name)), hostile: hostile})
    assert not page.findall(".//script")
    assert "</pre><script a='\"'>&lt;{}\\x1b\\x00\\xe2\\x80\\xae" in words(page)


def test_a_file_that_windows_saved():
    saved = ("\ufeff" + PASS.replace("\n", "\r\n")).encode()
    assert words(page_of(saved)) == words(page_of(PASS.encode()))


BAD_FILES = {
    "empty": (b"", "the file is empty"),
    "truncated": (PASS[:500].encode(), "truncated"),
    "UTF-16": (PASS.encode("utf-16"), "not saved as UTF-8"),
    "UTF-16 with no mark": (PASS.encode("utf-16-le"), "not saved as UTF-8"),
    "big-endian UTF-16": (PASS.encode("utf-16-be"), "not saved as UTF-8"),
    "text": (b"Result         pass\n", "not JSON at line 1"),
    "invalid UTF-8": (b'{\n"kernel": "\xff"}', "not JSON at line 2"),
    "foreign": (b'{"name": "left-pad"}', "not a result"),
    "deep": (b"[" * 100000 + b"]" * 100000, "not a result"),
    "other command": (b'{"format_version": 1, "command": "list"}', "not a result"),
    "newer": (b'{"format_version": 2}', "format_version 2 needs a newer hawser"),
    "missing key": (PASS.replace('"churn"', '"x"').encode(), "seconds.churn is missing"),
    "negative": (PASS.replace('"cycles": ', '"cycles": -').encode(), "cycles is not zero or"),
    "huge": (PASS.replace('"cycles": 3', '"cycles": 1e999').encode(), "too large"),
    "verdict": (PASS.replace('"pass"', '"\'>"').encode(), "result is not pass, fail or"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_leaves_the_old_page(kind):
    content, reason = BAD_FILES[kind]
    PAGE.write_text("old")
    Path("bad").write_bytes(content)
    refused(2, reason, "report", RELEASED / "stress-pass.json", "bad")


@pytest.mark.parametrize(
    "status, reason, arguments",
    [
        (2, "FILE is required", "report"),
        (2, "--fast", "report good --fast"),
        (2, r"\x1b[2J: no such file", "report \x1b[2J"),
        (2, "a folder", "report ."),
        (2, "not a result", "report /dev/zero"),
        (2, "would replace good", "report good --output ./good"),
        (2, "no name for an HTML page", "report --output first.json good"),
        (2, "'pdf' is not html, markdown or svg", "report good --format pdf"),
        (2, "not the bench.json of make bench", "report good --format markdown"),
        (2, "svg takes one file", "report good good --format svg"),
        (3, "no/page.html: No such file", "report good --output no/page.html"),
        (3, "No space left", "report good --output /dev/full"),
    ],
)
def test_bad_usage(status, reason, arguments):
    Path("good").write_text(PASS)
    refused(status, reason, *arguments.split())
