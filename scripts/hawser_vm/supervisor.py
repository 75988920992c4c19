# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run guests to their end, or to a deadline."""

import selectors
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from . import evidence, module_tree, qemu
from .host import BUILD, say
from .job import Job
from .machine import Machine

# A guest that KVM really runs speaks well within this many seconds.
KVM_PATIENCE = 20

# For a guest to say what it is stuck on: one that has begun its command, and any other.
ALARM_PATIENCE, BOOT_ALARM_PATIENCE = 20, 3


def run(jobs: list[Job], timeout: float | None) -> int:
    """Run the jobs side by side, report on them, and return the runner's exit code."""
    (BUILD / "tmp").mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        works = [
            Path(stack.enter_context(tempfile.TemporaryDirectory(dir=BUILD / "tmp"))) for _ in jobs
        ]
        trees = [
            module_tree.assemble(job.kernel, job.stack, job.modules, work)
            for job, work in zip(jobs, works)
        ]

        for job in jobs:
            job.pending.mkdir(exist_ok=True)
            stack.callback(shutil.rmtree, job.pending, ignore_errors=True)
        earlier_failures = evidence.failure_folders(jobs[0])

        def start(kvm: bool) -> Supervisor:
            machines = []
            for job, tree, work in zip(jobs, trees, works):
                machines.append(Machine(job, tree, kvm, work))
                stack.callback(machines[-1].stop)
            return Supervisor(machines)

        kvm = qemu.kvm_looks_usable() and not any(job.needs_emulation for job in jobs)
        supervisor = start(kvm)
        if kvm and not supervisor.wait_for_life(KVM_PATIENCE):
            say("KVM does not start the guest; emulating instead")
            for machine in supervisor.machines:
                machine.stop()
            supervisor = start(False)
        code = supervisor.finish(timeout)
        evidence.add_replays(jobs[0], earlier_failures)
    return code


class Supervisor:
    def __init__(self, machines: list[Machine]) -> None:
        self.machines = machines
        self._began = time.monotonic()
        self._selector = selectors.PollSelector()
        for machine in machines:
            for name, channel in machine.channels.items():
                self._selector.register(channel, selectors.EVENT_READ, (machine, name))

    def wait_for_life(self, seconds: float) -> bool:
        def alive() -> bool:
            return all(machine.started for machine in self.machines)

        self._pump(seconds, alive)
        return alive()

    def finish(self, timeout: float | None) -> int:
        left = None if timeout is None else self._began + timeout - time.monotonic()
        self._pump(left, lambda: bool(self._dead()))
        judged = self._dead()  # a peer would only wait for such a guest in vain
        if not judged:
            judged = self.machines
            for machine in self._running():
                machine.timed_out = True
        self._raise_alarm([machine for machine in self._running() if machine in judged])

        outcomes = [machine.outcome() for machine in judged]
        for machine, outcome in zip(judged, outcomes):
            if outcome.problem and machine.job.command:
                machine.stop()  # or it might still write results of its own
                evidence.keep(machine.job, outcome)
            outcome.report(machine.job.label, machine.job.console_log)
        return max(outcomes, key=lambda outcome: (bool(outcome.problem), outcome.code != 0)).code

    def _running(self) -> list[Machine]:
        open_channels = [key.data[0] for key in self._selector.get_map().values()]
        return [machine for machine in self.machines if machine in open_channels]

    def _dead(self) -> list[Machine]:
        running = self._running()
        return [
            machine
            for machine in self.machines
            if machine.oopsed or (machine not in running and machine.outcome().problem)
        ]

    def _raise_alarm(self, machines: list[Machine]) -> None:
        """Give each of these guests a moment to say what it is stuck on."""

        def answered() -> bool:
            return all(one.said("answered") or one not in self._running() for one in machines)

        for machine in machines:
            machine.send("alarm", b"\n")
        ready = any(machine.said("ready") for machine in machines)
        self._pump(ALARM_PATIENCE if ready else BOOT_ALARM_PATIENCE, answered)

    def _pump(self, seconds: float | None, done: Callable[[], bool] = lambda: False) -> None:
        """Move output until every guest has ended, done() holds, or the time is over."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while self._selector.get_map() and not done():
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                return
            for key, _ in self._selector.select(left):
                machine, name = key.data
                if not machine.receive(name):
                    self._selector.unregister(key.fileobj)
