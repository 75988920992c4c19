# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""I/O that bypasses the page cache and is checked against the server's own copy."""

import errno
import mmap
import os
import random
import threading
from pathlib import Path

from .waiting import scaled, wait_until

KIB = 1024
DISK_SIZE = 4096 * KIB
# From one block, which travels inside its command, to many RDMA reads and writes.
SIZES = (4 * KIB, 8 * KIB, 68 * KIB, 512 * KIB)


def backing_file(folder: Path) -> Path:
    """Make a server's disk. Its contents are random, so a read that moves nothing shows."""
    file = folder / "disk"
    file.write_bytes(random.Random(0).randbytes(DISK_SIZE))
    return file


def wait_for_disk(name: str) -> Path:
    """A new disk's node exists a moment before it can be opened."""
    node = Path("/dev", name)

    def opens() -> bool:
        try:
            node.open("rb").close()
        except OSError:
            return False
        return True

    wait_until(opens, str(node))
    return node


class Direct:
    """A disk or file opened with O_DIRECT. Anonymous mappings serve as aligned buffers."""

    def __init__(self, path: Path) -> None:
        self._fd = os.open(path, os.O_RDWR | os.O_DIRECT)

    def __enter__(self) -> "Direct":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def read(self, offset: int, size: int) -> bytes:
        with mmap.mmap(-1, size) as buffer:
            return buffer[: os.preadv(self._fd, [buffer], offset)]

    def write(self, offset: int, data: bytes) -> None:
        with mmap.mmap(-1, len(data)) as buffer:
            buffer.write(data)
            if os.pwritev(self._fd, [buffer], offset) != len(data):
                raise OSError(errno.EIO, "short write")


def check_io(client: Path, backing: Path) -> None:
    """Read and write through client; both must agree with backing, read directly."""
    expected = bytearray(backing.read_bytes())
    generator = random.Random(bytes(expected[:64]))  # a second call writes other data
    offset = 0
    with Direct(client) as disk:
        for size in SIZES:
            same = disk.read(offset, size) == expected[offset : offset + size]
            assert same, f"a read of {size} bytes at {offset} returned other data"
            data = generator.randbytes(size)
            disk.write(offset, data)
            expected[offset : offset + size] = data
            offset += size
    same = backing.read_bytes() == expected
    assert same, "the server does not hold what was written"


class Load:
    """Threads that write and read back, each in its own stripe, until stopped or failed."""

    THREADS = 4
    BLOCK = 32 * KIB
    SLOTS = DISK_SIZE // BLOCK // THREADS

    def __init__(self, client: Path) -> None:
        self.errors: list[OSError] = []
        self._client = client
        self._rounds = [0] * self.THREADS
        self._acknowledged: dict[int, bytes] = {}
        self._misread: list[int] = []
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._work, args=(n,), daemon=True) for n in range(self.THREADS)
        ]

    def __enter__(self) -> "Load":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join(scaled(30))
            assert not thread.is_alive(), "an I/O request never ended"

    def wait_for_progress(self) -> None:
        """Wait until each thread has finished a round that it began after this call."""
        goals = [done + 2 for done in self._rounds]

        def reached() -> bool:
            assert not self.errors, f"I/O failed: {self.errors}"
            return all(done >= goal for done, goal in zip(self._rounds, goals))

        wait_until(reached, "I/O to make progress", timeout=60)

    def wait_for_failure(self) -> None:
        wait_until(lambda: len(self.errors) == self.THREADS, "each thread's I/O to fail")

    def verify(self, backing: Path) -> None:
        """No read returned wrong data, and the server holds each write that it acknowledged."""
        assert not self._misread, f"reads at {self._misread} returned other data"
        held = backing.read_bytes()
        lost = [at for at, data in self._acknowledged.items() if not held.startswith(data, at)]
        assert self._acknowledged and not lost, f"acknowledged writes at {lost} are lost"

    def _work(self, number: int) -> None:
        generator = random.Random(number + 1)
        try:
            with Direct(self._client) as disk:
                while not self._stop.is_set():
                    slot = number * self.SLOTS + self._rounds[number] % self.SLOTS
                    self._round(disk, slot * self.BLOCK, generator.randbytes(self.BLOCK))
                    self._rounds[number] += 1
        except OSError as error:
            self.errors.append(error)

    def _round(self, disk: Direct, offset: int, data: bytes) -> None:
        self._acknowledged.pop(offset, None)  # a failed write may leave old data or new
        disk.write(offset, data)
        self._acknowledged[offset] = data
        back = disk.read(offset, self.BLOCK)
        if len(back) != self.BLOCK:  # a disk that is going away has size 0
            raise OSError(errno.EIO, "short read")
        if back != data:
            self._misread.append(offset)
