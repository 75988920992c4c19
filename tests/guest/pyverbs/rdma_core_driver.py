# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run test_rdmacm from the installed rdma-core package, and write each result as JSON.

Usage: rdma_core_driver.py DEVICE ADDRESS WORK_FOLDER

The package's tests are run as they are. Three things are supplied from outside:
the device's address, longer deadlines, and a check that neither side crashed.
"""

import gzip
import importlib
import json
import multiprocessing.process
import multiprocessing.synchronize
import sys
import unittest
from pathlib import Path

from pysupport.waiting import scaled

INSTALLED = Path("/usr/share/doc/rdma-core/tests")
SIGTERM_STATUS = -15  # how the tests themselves stop a side that is meant to block


def unpack(work):
    """Debian compresses the larger files. Its __init__.py would import every suite."""
    package = work / "tests"
    package.mkdir()
    for file in INSTALLED.glob("*.py*"):
        if file.suffix == ".gz":
            (package / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        elif file.suffix == ".py":
            (package / file.name).write_bytes(file.read_bytes())
    (package / "__init__.py").write_text("")
    sys.path[:0] = [str(work), str(package)]


def supply_address(address):
    """The tests look for a netdev under the device's parent, and rxe has no parent."""

    def get_ip_mac(self, device, port, gid_index):
        self.args.append([device, port, gid_index, address, None])

    importlib.import_module("tests.base").RDMATestCase._get_ip_mac = get_ip_mac


def stretch_deadlines(children):
    """Scale the tests' fixed timeouts, and note each child that they wait for."""
    process, barrier = multiprocessing.process.BaseProcess, multiprocessing.synchronize.Barrier
    join, make_barrier = process.join, barrier.__init__

    def patient_join(self, timeout=None):
        children.add(self)
        join(self, timeout and scaled(timeout))

    def patient_barrier(self, parties, action=None, timeout=None, *, ctx):
        make_barrier(self, parties, action, timeout and scaled(timeout), ctx=ctx)

    process.join, barrier.__init__ = patient_join, patient_barrier


def run(case, children):
    result = unittest.TestResult()
    case.run(result)
    problems = [text for _, text in result.errors + result.failures]
    problems += [f"skipped: {reason}" for _, reason in result.skipped]
    for child in list(children):
        child.join()
        if child.exitcode not in (0, SIGTERM_STATUS):
            problems.append(f"one side ended with status {child.exitcode}")
    children.clear()
    return problems


def main():
    device, address, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    unpack(work)
    sys.argv[1:] = ["--dev", device]
    importlib.import_module("args_parser").parser.parse_args()
    supply_address(address)
    children = set()
    stretch_deadlines(children)
    suite = importlib.import_module("tests.test_rdmacm").CMTestCase
    names = unittest.defaultTestLoader.getTestCaseNames(suite)
    results = {name: run(suite(name), children) for name in names}
    (work / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main()
