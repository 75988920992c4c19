# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which QEMU runs a guest: the host's, or a newer one from Debian's backports."""

import hashlib
import platform
import re
from pathlib import Path

from . import apt
from .architectures import AMD64, Architecture
from .host import cache_dir, cached, find_program, run, say
from .versions import numbers

# Before this version, one emulated CPU can keep the half-patched form of code that the other
# patches, as Linux does for each static key and tracepoint. The guest then oopses or spins.
SOUND_SINCE = (8, 1)

FIRMWARE = ("usr/share/qemu", "usr/share/seabios")


def command(architecture: Architecture) -> list[str]:
    """Return the words that start QEMU, which is fetched if the cache lacks it."""
    name, *board = architecture.emulator
    installed = find_program(name)
    if is_sound(run(installed, "--version")) or not (root := _backport(architecture)):
        return [installed, *board]
    firmware = [word for folder in FIRMWARE for word in ("-L", str(root / folder))]
    libraries = f"LD_LIBRARY_PATH={root}/usr/lib/{AMD64.triplet}"
    return ["env", libraries, str(root / "usr/bin" / name), *firmware, *board]


def is_sound(banner: str) -> bool:
    """Judge a QEMU by what its --version prints."""
    return numbers(re.findall(r"version (\S+)", banner)[0]) >= SOUND_SINCE


def _backport(architecture: Architecture) -> Path | None:
    """Unpack the backports' QEMU, with what it needs beyond the host's packages."""
    if platform.freedesktop_os_release()["ID"] != "debian":
        return None
    suites = apt.host_suites()
    packages = apt.of_suites(*suites)
    version = packages.versions(architecture.emulator_package)[0]
    key = hashlib.sha256(version.encode()).hexdigest()[:12]

    def fill(draft: Path) -> None:
        say(f"fetching QEMU {version}, once")
        packages.unpack(packages.upgrade(architecture.emulator_package, suites[0]), draft)

    return cached(cache_dir() / f"{architecture.emulator_package}-{key}", fill)
