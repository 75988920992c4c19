# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Read what the kernel logs from a given moment on."""

import os

from hawser_vm.outcome import KERNEL_REPORT

LOST = "BUG: kernel log records were overwritten before the test read them"


class KernelLog:
    def __init__(self) -> None:
        self._lines: list[str] = []
        self._fd = os.open("/dev/kmsg", os.O_RDWR | os.O_NONBLOCK)
        os.lseek(self._fd, 0, os.SEEK_END)

    def __enter__(self) -> "KernelLog":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def mark(self, text: str) -> None:
        """Leave a line on the console, to show later where a test began."""
        os.write(self._fd, f"{ascii(text)[1:-1][:500]}\n".encode())

    def lines(self) -> list[str]:
        """Return every line since this object was made."""
        while True:
            try:
                record = os.read(self._fd, 8192).decode(errors="replace")
            except BlockingIOError:
                return list(self._lines)
            except BrokenPipeError:
                self._lines.append(LOST)
            else:
                self._lines.append(record.partition(";")[2].partition("\n")[0])

    def problems(self) -> list[str]:
        """Return the first line of each warning, oops, stall or leak report."""
        return [line for line in self.lines() if KERNEL_REPORT.match(line)]
