# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What one guest is asked to do."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from .kernels import Kernel


@dataclass(frozen=True)
class Link:
    """One end of the cable between two guests."""

    number: int  # 1 or 2, which is also the last byte of the guest's address
    fd: int  # a connected Unix socket
    capture: Path | None = None


@dataclass(frozen=True)
class Job:
    kernel: Kernel
    stack: str
    command: list[str]  # empty for an interactive shell
    results: Path
    console_log: Path
    env: dict[str, str] = field(default_factory=dict)
    modules: list[Path] = field(default_factory=list)  # the user's own, loaded at boot
    userland: Path | None = None  # the root that has its /usr and /etc, if not the host's
    device: bool = True
    nic: bool = False  # hw0 is a PCI device, not a dummy
    slub_debug: str = ""  # its flags
    kmemleak: bool = False
    virtual_time: bool = False  # the clock counts instructions, and skips idle time
    memory: int | None = None  # in MiB
    link: Link | None = None
    runner: list[str] = field(default_factory=list)  # the words of a replay, up to the command

    @property
    def pending(self) -> Path:
        """Where the guest leaves what the runner needs if it dies. It lasts as long as the run."""
        return self.results / f".pending-{os.getpid()}-{self.link.number if self.link else 1}"

    @property
    def needs_emulation(self) -> bool:
        return self.virtual_time or self.kernel.architecture.foreign

    @property
    def label(self) -> str:
        number = f"guest {self.link.number}, " if self.link else ""
        return f"{number}{self.stack} on {self.kernel.name}"

    def slowdown(self, kvm: bool) -> int:
        """Return the factor by which tests should stretch their deadlines."""
        return (1 if kvm else 4) * (3 if "KASAN" in self.kernel.config else 1)
