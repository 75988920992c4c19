# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian's source of Linux, unpacked into the cache."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import apt
from .host import RunnerError, cache_dir, cached, run, say
from .versions import numbers, plain, series_of

# Backports keep the source of series whose packages have long been replaced.
SUITES = ("stable-backports", "stable", "oldstable-backports", "oldstable", "oldoldstable")


def obtain(series: str) -> Path:
    """Return the tree of the latest release of a series."""
    version, unpack = _find(series)

    def fill(draft: Path) -> None:
        say(f"fetching the source of Linux {version}, once")
        unpack(draft.with_name("work"), draft)

    return cached(cache_dir() / f"source-{plain(version)}", fill)


def _find(series: str) -> tuple[str, Callable[[Path, Path], None]]:
    name = f"linux-source-{series}"
    if name in apt.HOST.names(name):
        return max(apt.HOST.versions(name), key=numbers), partial(_unpack_binary, name)

    packages = apt.of_suites(*SUITES, kind="deb-src")
    versions = packages.versions("linux")
    fitting = [version for version in versions if series_of(version) == series]
    if not fitting:
        known = ", ".join(sorted(set(map(series_of, versions)), key=numbers))
        raise RunnerError(f"Debian has no Linux {series}, but has {known}")
    version = max(fitting, key=numbers)
    return version, partial(_unpack_source, packages, version)


def _unpack_binary(name: str, work: Path, tree: Path) -> None:
    apt.HOST.unpack([name], work)
    archive = work / f"usr/src/{name}.tar.xz"
    run("tar", "-I", "xz -T0", "-xf", archive, "-C", tree, "--strip-components=1")


def _unpack_source(packages: apt.Apt, version: str, work: Path, tree: Path) -> None:
    work.mkdir()
    packages.download("source", "--download-only", "--only-source", f"linux={version}", to=work)
    tree.rmdir()
    # apt has checked the files against the archive's signature.
    run("dpkg-source", "-q", "--no-check", "--no-copy", "-x", *work.glob("*.dsc"), tree)
