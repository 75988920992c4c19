# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The compiler and Kbuild's programs of another Debian release, run without installing them."""

import os
import shlex
from pathlib import Path

from . import apt

TRIPLET = "x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"
PROGRAMS = ("usr/bin", "usr/libexec/gcc", "usr/lib/gcc", "usr/lib/linux-kbuild-*")


def relocate(root: Path, final: Path, headers: Path) -> None:
    """Make what is unpacked in root work once that is renamed to final, and have headers use it.

    The programs may need a newer C library than the host's. So each gives way to a script that
    starts it with its own release's loader and libraries.
    """
    folders = [f"{lib}/{TRIPLET}" for lib in ("lib", "usr/lib")]
    loader = next(final / lib / LOADER for lib in folders if (root / lib / LOADER).exists())
    start = [str(loader), "--library-path", ":".join(str(final / folder) for folder in folders)]
    for program in [file for place in PROGRAMS for file in root.glob(f"{place}/**/*")]:
        if _is_program(program):
            real = program.rename(f"{program}.elf")
            moved = shlex.quote(str(final / real.relative_to(root)))
            program.write_text(f'#!/bin/sh\nexec {shlex.join(start)} --argv0 "$0" {moved} "$@"\n')
            program.chmod(0o755)

    # GCC looks for the assembler beside cc1 first, and would otherwise take the host's.
    for compiler in root.glob("usr/lib*/gcc/*/*/cc1"):
        compiler.with_name("as").symlink_to(final / f"usr/bin/{TRIPLET}-as")
    _override(headers, "CROSS_COMPILE", f"{final}/usr/bin/{TRIPLET}-")
    if (root / "usr/bin/pahole").exists():
        _override(headers, "PAHOLE", f"{final}/usr/bin/pahole")


def cross(root: Path, headers: Path, host: apt.Apt, kbuild: list[str], triplet: str) -> None:
    """Have the headers of another architecture use the host's cross compiler and Kbuild."""
    host.unpack(kbuild, root)
    _override(headers, "CROSS_COMPILE", f"{triplet}-")


def _override(headers: Path, name: str, value: str) -> None:
    with (headers / ".kernelvariables").open("a") as variables:
        variables.write(f"override {name} = {value}\n")


def _is_program(file: Path) -> bool:
    if file.is_symlink() or not file.is_file() or ".so" in file.suffixes:
        return False
    with file.open("rb") as stream:
        return os.access(file, os.X_OK) and stream.read(4) == b"\x7fELF"
