# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Judge a finished guest by its verdict and its console."""

import re
from dataclasses import dataclass
from enum import IntEnum

from .host import say


class Status(IntEnum):
    """The runner's own exit codes. Any other code is the command's."""

    PANIC = 121
    NO_VERDICT = 122
    KERNEL_REPORT = 123
    HANG = 124
    SETUP = 125


# The first line of each kind of report in which the kernel admits to a bug.
KERNEL_REPORT = re.compile(
    r"^(?:\[[ \d.]+\] )?(?:"
    r"WARNING:|BUG[: ]|kernel BUG at|Oops|general protection fault|UBSAN:|ODEBUG:|refcount_t:"
    r"|watchdog: BUG:|INFO: task .* blocked for|INFO: trying to register non-static key"
    r"|(?:rcu: )?INFO: rcu\w* .*stall|list_(?:add|del) (?:corruption|double add)"
    r"|unregister_netdevice: waiting for|kmemleak: \d+ new suspected|unreferenced object"
    r")"
)
PANIC = re.compile(r"^(?:\[[ \d.]+\] )?Kernel panic - ")
OOPS = re.compile(r": [0-9a-f]{4} \[#\d+\]")
# What the kernel says of an oops's cause comes up to this many lines before it.
BUG = re.compile(r"^(?:\[[ \d.]+\] )?(?:BUG: (?:kernel NULL|unable to handle)|kernel BUG at)")
BUG_LINES = 8

# Bad page, oops, warning and soft lockup. They tell even if the console was silenced.
BAD_TAINTS = 1 << 5 | 1 << 7 | 1 << 9 | 1 << 14

EXCERPT_LINES = 60


@dataclass(frozen=True)
class Outcome:
    code: int
    problem: str = ""  # empty when code is the command's own
    excerpt: tuple[str, ...] = ()
    cause: str = ""  # the first line of the kernel's report

    @property
    def summary(self) -> str:
        return f"{self.problem}: {self.cause}" if self.cause else self.problem

    def report(self, label: str, console_log: object) -> None:
        if not self.problem:
            return
        for line in self.excerpt:
            say(f"console: {printable(line)}")
        say(f"{label}: {printable(self.problem)}; the whole console is in {console_log}")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def _fatal_line(lines: list[str]) -> int | None:
    """Find where the report of the first oops or panic begins."""
    for number, line in enumerate(lines):
        if OOPS.search(line) or PANIC.match(line):
            before = range(max(0, number - BUG_LINES), number)
            return next((n for n in before if BUG.match(lines[n])), number)
    return None


def _reported(code: Status, problem: str, lines: list[str]) -> Outcome:
    cause = re.sub(r"^\[[ \d.]+\] ", "", lines[0])
    return Outcome(code, problem, tuple(lines[:EXCERPT_LINES]), cause)


def judge(verdict: str, console: str, timed_out: bool) -> Outcome:
    """The verdict holds lines of "key value", written by guest/main."""
    said = {key: value for key, _, value in (line.partition(" ") for line in verdict.split("\n"))}
    lines = console.splitlines()
    first = next((n for n, line in enumerate(lines) if KERNEL_REPORT.match(line)), None)
    end = tuple(lines[-EXCERPT_LINES:])

    if (fatal := _fatal_line(lines)) is not None:
        problem = "the kernel oopsed" if OOPS.search(console) else "the kernel panicked"
        return _reported(Status.PANIC, problem, lines[fatal:])
    if timed_out:
        stage = "after the command ended" if "exit" in said else "while the command ran"
        stage = stage if "ready" in said else "before the command began"
        return Outcome(Status.HANG, f"time ran out {stage}", end)
    if "error" in said:
        return Outcome(Status.SETUP, said["error"], end)
    if not (said.get("exit", "").isdecimal() and said.get("taint", "").isdecimal()):
        return Outcome(Status.NO_VERDICT, "the guest stopped without a verdict", end)
    problem = f"the kernel reported a bug or a leak (the command exited with {said['exit']})"
    if first is not None:
        return _reported(Status.KERNEL_REPORT, problem, lines[first:])
    if int(said["taint"]) & BAD_TAINTS:
        return Outcome(Status.KERNEL_REPORT, problem, end)
    return Outcome(int(said["exit"]))
