# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One running QEMU, and the streams that come out of it."""

import ctypes
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from . import initramfs, qemu
from .job import Job
from .outcome import OOPS, Outcome, judge

PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """Even a runner that gets SIGKILL must leave no guest behind."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


class Machine:
    def __init__(self, job: Job, tree: Path, kvm: bool, work: Path) -> None:
        self.job = job
        self.timed_out = False
        self.oopsed = False
        self._console_line = ""
        self._verdict = b""
        self._unfinished = {"stdout": b"", "stderr": b""}
        archive = initramfs.pack(job, tree, kvm, work)
        self._console = job.console_log.open("wb", buffering=0)

        pairs = {name: socket.socketpair() for name in qemu.CHANNELS}
        self.channels = {name: ours for name, (ours, _) in pairs.items()}
        fds = {name: theirs.fileno() for name, (_, theirs) in pairs.items()}
        self._process = subprocess.Popen(
            qemu.command_line(job, archive, kvm, fds),
            stdin=subprocess.DEVNULL if job.command else None,
            pass_fds=[*fds.values(), *([job.link.fd] if job.link else [])],
            # Ctrl-C is for the runner, which then stops QEMU. A shell needs the terminal.
            process_group=0 if job.command else None,
            preexec_fn=_die_with_parent,
        )
        for _, theirs in pairs.values():
            theirs.close()

    @property
    def started(self) -> bool:
        """Whether the guest has shown any sign of life."""
        return bool(self._verdict) or self.job.console_log.stat().st_size > 0

    def said(self, word: str) -> bool:
        return word.encode() in self._verdict.split(b"\n")

    def receive(self, name: str) -> bool:
        """Pass on what a readable channel holds; return False at its end."""
        try:
            data = self.channels[name].recv(65536)
        except ConnectionResetError:
            data = b""
        if name == "console":
            self._console.write(data.replace(b"\r", b""))
            text = self._console_line + data.decode(errors="replace")
            self.oopsed |= bool(OOPS.search(text))
            self._console_line = text.rpartition("\n")[2]
        elif name == "verdict":
            self._verdict += data
            if data and self._verdict.endswith(b"\nend\n"):
                self.send("verdict", b"received\n")
        elif name in self._unfinished:
            out = sys.stdout.buffer if name == "stdout" else sys.stderr.buffer
            out.write(self._with_prefix(name, data) if self.job.link else data)
            out.flush()
        return bool(data)

    def _with_prefix(self, name: str, data: bytes) -> bytes:
        """Two guests share the terminal, so give whole lines that name their guest."""
        assert self.job.link
        *lines, self._unfinished[name] = (self._unfinished[name] + data).split(b"\n")
        if not data and self._unfinished[name]:
            lines.append(self._unfinished[name])
        return b"".join(b"[%d] %s\n" % (self.job.link.number, line) for line in lines)

    def send(self, name: str, data: bytes) -> None:
        with suppress(OSError):  # QEMU may just have exited
            self.channels[name].sendall(data)

    def stop(self) -> None:
        if not self.job.command:
            self._process.terminate()  # unlike SIGKILL, this lets QEMU restore the terminal
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
        self._process.kill()
        self._process.wait()
        self._console.close()
        for channel in self.channels.values():
            channel.close()

    def outcome(self) -> Outcome:
        console = self.job.console_log.read_text(errors="replace")
        return judge(self._verdict.decode(errors="replace"), console, self.timed_out)
