# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Run programs, with no shell in between. Standard error is merged into the output."""

import os
import shlex
import signal
import subprocess
import tempfile

from .waiting import scaled, wait_until


class Background:
    """A program that runs during a with block, and is killed if it outlasts it."""

    def __init__(self, *argv: object) -> None:
        words = [str(word) for word in argv]
        self.name = shlex.join(words)
        self._log = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def __enter__(self) -> "Background":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait(scaled(30))
        if failure:
            print(f"--- {self.name} (status {self.process.returncode})\n{self.output}")
        self._log.close()

    @property
    def output(self) -> str:
        """All that the program has written so far."""
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def wait_for_output(self, text: str, timeout: float = 15) -> None:
        """A C program's output shows this early only under `stdbuf -oL`."""

        def seen() -> bool:
            ended = self.process.poll() is not None
            found = text in self.output
            assert found or not ended, f"{self.name} ended without printing {text!r}"
            return found

        wait_until(seen, f"{text!r} from {self.name}", timeout)

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)

    def wait_for_stop(self) -> None:
        """For a program that pauses by itself."""

        def stopped() -> bool:
            assert self.process.poll() is None, f"{self.name} ended early"
            flags = os.WSTOPPED | os.WEXITED | os.WNOWAIT | os.WNOHANG
            change = os.waitid(os.P_PID, self.process.pid, flags)
            return change is not None and change.si_code == os.CLD_STOPPED

        wait_until(stopped, f"{self.name} to stop")

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)

    def wait(self, timeout: float = 30) -> int:
        """Return the exit status."""
        try:
            return self.process.wait(scaled(timeout))
        except subprocess.TimeoutExpired:
            raise AssertionError(f"{self.name} still runs after {scaled(timeout):g} s") from None

    def finish(self, timeout: float = 30) -> str:
        """Wait for a successful end, and return the output."""
        status = self.wait(timeout)
        assert status == 0, f"{self.name} exited with {status}"
        return self.output


def run(*argv: object, timeout: float = 30) -> str:
    """Run a program that must succeed, and return its output."""
    with Background(*argv) as program:
        return program.finish(timeout)


def attempt(*argv: object, timeout: float = 30) -> tuple[int, str]:
    """Run a program that may fail, and return its status and output."""
    with Background(*argv) as program:
        return program.wait(timeout), program.output
