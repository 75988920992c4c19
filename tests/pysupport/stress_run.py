# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Start `hawser stress` and read its report."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

from .environment import BIN
from .waiting import scaled, wait_until

HAWSER = BIN / "hawser"
TARGET = "hawser0"
SPARE = "hawser1"
SPARE_ADDRESS = "203.0.113.201"
FIRST_WILDCARD_PORT = 20100
NOBODY = 65534

# A small run that goes on until the test disturbs it.
ENDLESS = ("--duration", "1h", "--connections", "6")


def hawser(*arguments, **options):
    """Run hawser to its end, with its two outputs apart."""
    return subprocess.run([HAWSER, *arguments], capture_output=True, text=True, **options)


def assert_one_line(run, status, words):
    assert (run.returncode, run.stdout) == (status, "")
    assert re.fullmatch(r"hawser: [ -~]+\n", run.stderr)
    assert words in run.stderr


def leftovers():
    """The devices and interfaces of a run that exist now."""
    return [
        path
        for kind in ("infiniband", "net")
        for name in (TARGET, SPARE)
        if (path := Path("/sys/class", kind, name)).exists()
    ]


def uverbs_file(device):
    for node in Path("/sys/class/infiniband_verbs").glob("uverbs*"):
        try:
            if (node / "ibdev").read_text().strip() == device:
                return Path("/dev/infiniband", node.name)
        except OSError:
            continue  # It went away meanwhile.
    return None


class Run:
    def __init__(self, process):
        self.process = process

    def children(self):
        """Process ids by name."""
        found = {}
        for stat in Path("/proc").glob("[0-9]*/stat"):
            try:
                head, _, tail = stat.read_text().rpartition(")")
            except OSError:
                continue
            if int(tail.split()[1]) == self.process.pid:
                found[head.partition("(")[2]] = int(stat.parent.name)
        return found

    def finish(self):
        """Return the exit status and the report."""
        output, _ = self.process.communicate(timeout=scaled(60))
        print(output)
        return self.process.returncode, json.loads(output)


@contextmanager
def cycling(*arguments, stderr=None):
    """An endless run that has reached its first cycle. It must clean up after itself."""
    command = [HAWSER, "stress", "--json", *ENDLESS, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            wait_until(lambda: uverbs_file(TARGET), "the first cycle", timeout=30)
            yield Run(process)
        finally:
            process.kill()
    wait_until(lambda: not leftovers(), "the run's devices to go", timeout=30)
