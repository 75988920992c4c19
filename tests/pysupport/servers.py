# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Start an unmodified librdmacm server, and know when it listens without disturbing it."""

import platform
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import Background
from .waiting import wait_until

# System call numbers, as /proc/PID/syscall gives them. On arm64, poll() is ppoll.
SYSTEM_CALLS = {"x86_64": ("0", "1", "7", "202"), "aarch64": ("63", "64", "73", "98")}
READ, WRITE, POLL, FUTEX = SYSTEM_CALLS[platform.machine()]
RDMA_USER_CM_CMD_GET_EVENT = 12


@contextmanager
def server(*argv: object) -> Iterator[Background]:
    with Background(*argv) as program:
        wait_until_idle(program)
        yield program


def wait_until_idle(program: Background) -> None:
    """Wait until one thread waits for a CM event, and no thread has anything else to do.

    A server gets there only after rdma_listen(), or after it has failed.
    """

    def idle() -> bool:
        assert program.process.poll() is None, f"{program.name} ended early"
        try:
            threads = list(Path(f"/proc/{program.process.pid}/task").iterdir())
            # Two passes, lest one thread be seen just before another wakes it.
            states = {_state(thread) for thread in threads + threads}
        except OSError:  # a thread has just ended
            return False
        return "event" in states and "busy" not in states

    wait_until(idle, f"{program.name} to wait for events")


def wait_until_asleep(program: Background) -> None:
    """Wait until the main thread sleeps on something other than a CM event, such as a CQ."""
    thread = Path(f"/proc/{program.process.pid}")
    wait_until(lambda: _state(thread) == "asleep", f"{program.name} to sleep")


def _state(thread: Path) -> str:
    call, *arguments = (thread / "syscall").read_text().split()
    if call == POLL:
        return "event"
    if call == WRITE and _is_get_event(thread, int(arguments[0], 16), int(arguments[1], 16)):
        return "event"
    # A read of a file over 9p blocks as well, but not in state S.
    asleep = (thread / "stat").read_text().rpartition(")")[2].split()[0] == "S"
    return "asleep" if asleep and call in (READ, FUTEX) else "busy"


def _is_get_event(thread: Path, fd: int, buffer: int) -> bool:
    if (thread / "fd" / str(fd)).readlink().name != "rdma_cm":
        return False
    with (thread / "mem").open("rb", buffering=0) as memory:
        memory.seek(buffer)
        return memory.read(4) == struct.pack("I", RDMA_USER_CM_CMD_GET_EVENT)
