# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian's packages, from the host's apt or from other releases in the same archive."""

import hashlib
import os
import platform
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .host import RunnerError, cache_dir, locked, run, say

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
HOST_LISTS = Path("/var/lib/apt/lists")
HOST_STATUS = Path("/var/lib/dpkg/status")


@dataclass(frozen=True)
class Apt:
    """A set of package lists. Nothing is ever installed from it."""

    options: tuple[str, ...] = ()  # none for the host's own lists

    def names(self, prefix: str) -> set[str]:
        if not shutil.which("apt-cache"):
            return set()
        return set(run("apt-cache", *self.options, "pkgnames", prefix).split())

    def dependencies(self, packages: list[str], pattern: str) -> list[str]:
        """Return what the packages depend on directly, as far as it matches pattern."""
        listing = run("apt-cache", *self.options, "depends", *packages)
        return sorted(set(re.findall(rf"Depends: ({pattern})$", listing, re.MULTILINE)))

    def closure(self, packages: list[str]) -> list[str]:
        """Return the packages, with all that they would bring to an empty machine."""
        return list(self._plan(Path(os.devnull), *packages))

    def upgrade(self, package: str, suite: str) -> list[str]:
        """Return NAME=VERSION of what the host would get by installing the suite's package."""
        plan = self._plan(HOST_STATUS, "-t", suite, package)
        return [f"{name}={version}" for name, version in plan.items()]

    def _plan(self, status: Path, *words: str) -> dict[str, str]:
        """Return the versions that apt would install on a machine with that dpkg status file."""
        options = (*self.options, f"-oDir::State::status={status}", "--no-install-recommends")
        plan = run("apt-get", *options, "--simulate", "install", *words)
        return dict(re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", plan, re.MULTILINE))

    def versions(self, name: str) -> list[str]:
        listing = run("apt-cache", *self.options, "madison", name)
        return re.findall(rf"^ *{re.escape(name)} \| *(\S+)", listing, re.MULTILINE)

    def download(self, *words: str, to: Path) -> None:
        try:
            run("apt-get", *self.options, "-qq", "-oAPT::Sandbox::User=root", *words, cwd=to)
        except RunnerError as error:
            raise RunnerError(f"{error}; if apt's lists are old, run apt-get update") from None

    def unpack(self, packages: list[str], root: Path) -> None:
        with tempfile.TemporaryDirectory(dir=root.parent) as name:
            self.download("download", *packages, to=Path(name))
            for package in Path(name).glob("*.deb"):
                run("dpkg-deb", "-x", package, root)


HOST = Apt()


def _archive() -> str:
    """Return the address of Debian's archive."""
    if given := os.environ.get("HAWSER_ARCHIVE", "").strip():
        if not re.fullmatch(r"[a-z+]+:\S+", given):
            raise RunnerError(f"HAWSER_ARCHIVE must be a URL, not {given!r}")
        return given
    query = ("indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian")
    for address in run("apt-get", *query).split():
        return address
    raise RunnerError(
        "apt names no Debian archive: run apt-get update, set HAWSER_ARCHIVE to the URL of a "
        "mirror, or use --kernel host or --kernel-build"
    )


def host_suite() -> str:
    """Return the host's Debian release, whose programs and libraries fit the installed ones."""
    release = platform.freedesktop_os_release()
    if release["ID"] != "debian":
        raise RunnerError("the host is not Debian, whose programs would not fit its libraries")
    return release["VERSION_CODENAME"] if "VERSION_ID" in release else "sid"


def host_suites() -> tuple[str, ...]:
    suite = host_suite()
    return (suite,) if suite == "sid" else (f"{suite}-backports", suite)


def of_suites(*suites: str, architecture: str = "amd64", kind: str = "deb") -> Apt:
    """Return lists that are kept in the cache, and renewed whenever the host's have been."""
    if not shutil.which("apt-get") or not KEYRING.exists():
        raise RunnerError(
            "Debian's kernels need apt and debian-archive-keyring: install those, or use "
            "--kernel host or --kernel-build"
        )
    address = _archive()
    terms = f"arch={architecture} signed-by={KEYRING}"
    sources = "".join(f"{kind} [{terms}] {address} {suite} main\n" for suite in suites)
    state = cache_dir() / f"apt-{hashlib.sha256(sources.encode()).hexdigest()[:12]}"
    # The host's settings, such as its proxy, still apply.
    settings = {
        "Dir::Etc::sourcelist": state / "sources.list",
        "Dir::Etc::sourceparts": state / "empty",
        "Dir::Etc::preferences": os.devnull,
        "Dir::Etc::preferencesparts": state / "empty",
        "Dir::State": state,
        "Dir::State::lists": state / "lists",
        "Dir::State::status": os.devnull,
        "Dir::Cache": state,
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "Acquire::Languages": "none",
        "Acquire::AllowReleaseInfoChange": "true",  # "stable" moves on
        "APT::Architecture": architecture,
    }
    found = Apt(tuple(f"-o{name}={value}" for name, value in settings.items()))
    renewed = HOST_LISTS.stat().st_mtime if HOST_LISTS.exists() else 0
    with locked(state):
        stamp = state / "updated"
        if not stamp.exists() or stamp.stat().st_mtime < renewed:
            say(f"reading the package lists of Debian's {', '.join(suites)}")
            for folder in ("empty", "lists/partial"):
                (state / folder).mkdir(parents=True, exist_ok=True)
            (state / "sources.list").write_text(sources)
            # These hooks would tell the host's programs of an update that is not theirs.
            hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
            (state / "apt.conf").write_text("".join(f"#clear APT::Update::{h};\n" for h in hooks))
            options = ("-c", str(state / "apt.conf"), *found.options, "-oAPT::Sandbox::User=root")
            run("apt-get", *options, "-qq", "--error-on=any", "update")
            stamp.touch()
    return found
