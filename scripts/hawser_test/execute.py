# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run suites on the host or in a guest, and add their results to a tally."""

import shlex
import shutil
import subprocess
import time
from pathlib import Path

from hawser_vm.architectures import AMD64, Architecture
from hawser_vm.host import BUILD, CHECKOUT
from hawser_vm.kernels import is_debug
from hawser_vm.outcome import Status

from .suites import VIRTUAL_TIME, Suite
from .tally import Tally

RESULTS = BUILD / "results"
GUEST_RESULTS = Path("/results")

# For one boot. Only a hang comes near these.
TIMEOUT = 1200
DEBUG_TIMEOUT = 3600


def _run(title: str, command: list[str]) -> int:
    print(f"=== {title}", flush=True)
    began = time.monotonic()
    status = subprocess.run(command, cwd=CHECKOUT).returncode
    print(f"=== {title}: {time.monotonic() - began:.0f} s", flush=True)
    return status


def on_host(tally: Tally, suite: Suite, group: str, *options: str) -> None:
    label = f"{group}/{suite.name}"
    xml = RESULTS / group / f"{suite.name}.xml"
    xml.parent.mkdir(parents=True, exist_ok=True)
    for old in xml.parent.glob(f"{suite.name}*.xml"):
        old.unlink()
    tally.add_suite(label, xml, _run(label, [*suite.command(xml), *options]))


def in_guest(
    tally: Tally, suites: list[Suite], kernel: str, stack: str, architecture: Architecture = AMD64
) -> None:
    """Run the suites one after another in one boot, each in a process of its own."""
    group = f"{stack}-{architecture.label(kernel)}"
    names = "+".join(suite.name for suite in suites)
    folder = RESULTS / group / names
    shutil.rmtree(folder, ignore_errors=True)

    script = "".join(
        f"echo {shlex.quote(f'--- {group}/{suite.name}')}\n"
        f"{shlex.join(suite.command(GUEST_RESULTS / f'{suite.name}.xml'))}\n"
        f"echo $? >{shlex.quote(f'{GUEST_RESULTS}/{suite.name}.status')}\n"
        for suite in suites
    )
    command = [str(CHECKOUT / "scripts/vm"), "run", "--kernel", kernel, "--stack", stack]
    command += ["--arch", architecture.name]
    if suites[0].name in VIRTUAL_TIME:
        command += ["--virtual-time", "--no-device"]
    if not is_debug(kernel):
        command += ["--poison", "--timeout", str(TIMEOUT)]
    else:
        command += ["--kmemleak", "--timeout", str(DEBUG_TIMEOUT)]
    code = _run(f"{group}/{names}", [*command, "--results", str(folder), "--", "sh", "-c", script])

    for suite in suites:
        file = folder / f"{suite.name}.status"
        text = file.read_text().strip() if file.exists() else ""
        status = int(text) if text.isdecimal() else None
        tally.add_suite(f"{group}/{suite.name}", folder / f"{suite.name}.xml", status)
    if code:
        meaning = {status.value: status.name for status in Status}.get(code, "unexpected")
        reason = f"scripts/vm exited with {code} ({meaning}); see {folder / 'console.log'}"
        tally.add_failure(f"{group}/{names}", reason, folder / "guest.xml")
