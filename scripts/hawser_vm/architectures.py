# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The processors that a guest can have. The host is always x86-64."""

from dataclasses import dataclass
from pathlib import Path

from .host import BUILD


@dataclass(frozen=True)
class Architecture:
    name: str  # Debian's
    triplet: str
    emulator: tuple[str, ...]
    cpu: str
    console: str

    @property
    def foreign(self) -> bool:
        return self.name != "amd64"

    @property
    def programs(self) -> Path:
        """Where CMake builds the harness and the tests for it."""
        return BUILD / (f"user-{self.name}" if self.foreign else "user")

    def label(self, kernel: str) -> str:
        return f"{kernel}-{self.name}" if self.foreign else kernel


AMD64 = Architecture(
    "amd64", "x86_64-linux-gnu", ("qemu-system-x86_64",), "qemu64,+rdrand", "ttyS0"
)
ARM64 = Architecture(
    "arm64", "aarch64-linux-gnu", ("qemu-system-aarch64", "-M", "virt"), "cortex-a72", "ttyAMA0"
)
BY_NAME = {architecture.name: architecture for architecture in (AMD64, ARM64)}
