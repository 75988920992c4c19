# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where things live on the host, and how its programs are run."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = CHECKOUT / "build"


class RunnerError(Exception):
    """The guest cannot be prepared; the message is meant for the user."""


def say(message: str) -> None:
    print(f"vm: {message}", file=sys.stderr, flush=True)


def cache_dir() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HAWSER_CACHE") or base / "hawser").resolve()


def find_program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if not found:
        raise RunnerError(f"{name} is missing; run scripts/install-deps")
    return found


def outside_make() -> dict[str, str]:
    """Return the environment, less an outer make's variables, which must not reach Kbuild."""
    return {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}


def run(program: str | Path, *args: str | Path, cwd: Path | None = None) -> str:
    """Return a program's standard output. Its standard error goes to the user."""
    command = [find_program(str(program)), *map(str, args)]
    done = subprocess.run(
        command,
        cwd=cwd,
        env=outside_make() | {"LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    if done.returncode:
        sys.stderr.write(done.stdout)
        raise RunnerError(f"{shlex.join(command)} failed with status {done.returncode}")
    return done.stdout


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other runners away from path, which need not exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def job_count() -> str:
    return os.environ.get("HAWSER_JOBS") or str(len(os.sched_getaffinity(0)))


def cached(path: Path, fill: Callable[[Path], None]) -> Path:
    """Return the directory path, having fill() make it first if it is not there.

    It appears only once complete, so an interrupted run leaves nothing half made.
    """
    if not path.is_dir():
        with locked(path), tempfile.TemporaryDirectory(dir=path.parent, prefix="unpack.") as work:
            if not path.is_dir():
                draft = Path(work) / "draft"
                draft.mkdir()
                fill(draft)
                draft.rename(path)
    return path
