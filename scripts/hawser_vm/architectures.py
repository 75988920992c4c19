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
    emulator_package: str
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
    name="amd64",
    triplet="x86_64-linux-gnu",
    emulator=("qemu-system-x86_64",),
    emulator_package="qemu-system-x86",
    cpu="qemu64,+rdrand",
    console="ttyS0",
)
ARM64 = Architecture(
    name="arm64",
    triplet="aarch64-linux-gnu",
    emulator=("qemu-system-aarch64", "-M", "virt"),
    emulator_package="qemu-system-arm",
    cpu="cortex-a72",
    console="ttyAMA0",
)
BY_NAME = {architecture.name: architecture for architecture in (AMD64, ARM64)}
