# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Which QEMU runs a guest: the host's, or a newer one from Debian's backports."""

import re
from pathlib import Path

from . import apt
from .architectures import AMD64, Architecture
from .host import RunnerError, cache_dir, cached, find_program, run, say
from .versions import numbers

# Before this version, one emulated CPU can keep the half-patched form of code that the other
# patches, as Linux does for each static key and tracepoint. The guest then oopses or spins.
SOUND_SINCE = "8.1"

FIRMWARE = ("usr/share/qemu", "usr/share/seabios")


def command(architecture: Architecture, emulates_two_cpus: bool) -> list[str]:
    """Return the words that start QEMU, which is fetched if the cache lacks it."""
    name, *board = architecture.emulator
    installed = find_program(name)
    if not emulates_two_cpus or _is_sound(installed):
        return [installed, *board]

    package = architecture.emulator_package
    try:
        root = cached(cache_dir() / package, lambda draft: _fetch_backport(package, draft))
    except RunnerError as error:
        raise RunnerError(
            f"without KVM a guest needs QEMU {SOUND_SINCE} or later, and {installed} is older. "
            f"Fetching one failed: {error}"
        ) from None
    firmware = [word for folder in FIRMWARE for word in ("-L", str(root / folder))]
    libraries = f"LD_LIBRARY_PATH={root}/usr/lib/{AMD64.triplet}"
    return ["env", libraries, str(root / "usr/bin" / name), *firmware, *board]


def _is_sound(program: str) -> bool:
    version = re.findall(r"version (\S+)", run(program, "--version"))
    return numbers(version[0] if version else "") >= numbers(SOUND_SINCE)


def _fetch_backport(package: str, root: Path) -> None:
    """Unpack the backports' QEMU, with what it needs beyond the host's packages."""
    suites = apt.host_suites()
    packages = apt.of_suites(*suites)
    wanted = packages.upgrade(package, suites[0])
    if not wanted:
        raise RunnerError(f"Debian has no newer {package} than the installed one")
    say(f"fetching {package} from Debian's {suites[0]}, once")
    packages.unpack(wanted, root)
