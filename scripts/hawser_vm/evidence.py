# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What the runner leaves behind for a guest that could not report on itself."""

import itertools
import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from .host import say
from .job import Job
from .outcome import Outcome, Status, printable

GUEST_RESULTS = Path("/results")
NO_ANSWER = "The guest could no longer run hawser why.\n"


@dataclass(frozen=True)
class Pending:
    """A run of hawser stress that had not ended, as userspace/tools/results/pending.cpp left it."""

    junit: Path | None
    output: Path | None
    result: dict[str, Any]


def _pending_runs(job: Job, outcome: Outcome) -> list[Pending]:
    def on_host(path: str) -> Path | None:
        inside = Path(path).is_relative_to(GUEST_RESULTS) and ".." not in Path(path).parts
        return job.results / Path(path).relative_to(GUEST_RESULTS) if inside else None

    files = list(job.pending.glob("*.run"))
    if outcome.code == Status.PANIC:  # an oops kills the process in which it happens
        files += job.pending.glob("*.killed")
    runs = []
    for file in sorted(files, key=lambda file: file.stat().st_mtime):
        junit, output, text = file.read_text(errors="surrogateescape").split("\0")
        runs.append(Pending(on_host(junit), on_host(output), json.loads(text)))
    return runs


def _free_name(folder: Path, stem: str, suffix: str = "") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix for n in itertools.count(1))
    return next(folder / name for name in names if not (folder / name).exists())


def _write_replay(file: Path, job: Job, seed: object) -> None:
    words = [*job.runner, *([] if seed is None else ["--env", f"HAWSER_SEED={seed}"])]
    file.write_text(
        "#!/bin/bash\n# Arguments go to scripts/vm.\n"
        f"cd {shlex.quote(str(Path.cwd()))} &&\n"
        f'exec {shlex.join(words)} "$@" -- {shlex.join(job.command)}\n',
        errors="surrogateescape",
    )
    file.chmod(0o755)


def _junit(name: str, outcome: Outcome, seed: object) -> bytes:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", tests="1", failures="1", errors="0")
    suite.set("name", "hawser guest")
    if seed is not None:
        properties = ElementTree.SubElement(suite, "properties")
        ElementTree.SubElement(properties, "property", name="seed", value=str(seed))
    case = ElementTree.SubElement(suite, "testcase", classname="hawser.guest", name=printable(name))
    failure = ElementTree.SubElement(case, "failure", message=printable(outcome.summary))
    failure.text = "\n".join(map(printable, outcome.excerpt))
    xml: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _failed_result(result: dict[str, Any], outcome: Outcome) -> str:
    """What the run itself had found stays, after the guest's end unless that is only a time-out."""
    timed_out = outcome.code == Status.HANG
    finding = {
        "kind": "hang" if timed_out else "kernel_log" if outcome.cause else "error",
        "cycle": result["cycles"] + 1,
        "message": printable(outcome.summary),
        "details": [printable(line) for line in outcome.excerpt],
        "blocked": [],
        "holders": [],
    }
    findings = [*result["findings"], finding] if timed_out else [finding, *result["findings"]]
    return json.dumps({**result, "result": "fail", "findings": findings}, indent=2) + "\n"


def keep(job: Job, outcome: Outcome) -> None:
    """Make the failure's folder, and write the results that unfinished runs were asked for."""
    folder = _free_name(job.results, "guest-failure")
    folder.mkdir()
    runs = _pending_runs(job, outcome)
    for run in runs:
        result = _failed_result(run.result, outcome)
        for place in filter(None, (folder, run.output)):
            _free_name(place, "stress", ".json").write_text(result)
        if run.junit:
            name = f"removal of {run.result['device']} (driver {run.result['driver']}), {job.label}"
            run.junit.parent.mkdir(parents=True, exist_ok=True)
            run.junit.write_bytes(_junit(name, outcome, run.result["seed"]))

    seed = runs[-1].result["seed"] if runs else None
    (folder / "junit.xml").write_bytes(_junit(job.label, outcome, seed))
    why = job.pending / "why.txt"
    (folder / "why.txt").write_bytes((why.exists() and why.read_bytes()) or NO_ANSWER.encode())
    shutil.copy(job.console_log, folder / "console.log")
    _write_replay(folder / "replay.sh", job, seed)
    say(f"the evidence, and replay.sh to run it again, are in {folder}")


def failure_folders(job: Job) -> set[Path]:
    """Those that hawser stress has left in the results."""
    return {seed.parent for seed in job.results.glob("**/stress-failure*/seed")}


def add_replays(job: Job, earlier: set[Path]) -> None:
    """The replay.sh of hawser stress knows nothing of the guest around it."""
    for folder in failure_folders(job) - earlier:
        seed = (folder / "seed").read_text().strip()
        _write_replay(folder / "replay-guest.sh", job, seed)
