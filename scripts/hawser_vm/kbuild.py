# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Build modules for a kernel without writing to their source tree."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .host import BUILD, CHECKOUT, RunnerError, cached, job_count, locked, run, say
from .kernels import Kernel, is_debug
from .versions import series_of

# What Kbuild leaves beside the sources when someone runs it at the root.
PRODUCTS = (".*", "*.o", "*.ko", "*.mod", "*.mod.c", "*.order", "*.symvers")

# The counters are atomic, since gcov derives most counts from others and a lost one misleads it.
COVERAGE = ("GCOV_PROFILE=y", "CFLAGS_MODULE=-fprofile-update=atomic")

# The test of an id's layout reads this object's debug information.
LAYOUT = ("CFLAGS_core/restrack.o=-g",)


def project_folder(kernel: Kernel) -> Path:
    return BUILD / "kmod" / kernel.name


@contextmanager
def project(kernel: Kernel) -> Iterator[Path]:
    """Bring the working tree's modules up to date, and hold their folder still."""
    if kernel.too_old:
        raise RunnerError(f"Linux {kernel.release} is too old for Hawser; use --stack stock")
    out = project_folder(kernel)
    with locked(out):
        stamp = out / "built-for"
        if stamp.exists() and stamp.read_text() != str(kernel.home):
            shutil.rmtree(out)
        mirror_sources(out)
        stamp.write_text(str(kernel.home))
        # A guest has its kernel's own ib_core, whichever one the host has installed.
        _make(kernel, out, "HAWSER_FAULTS=y", "HAWSER_FOREIGN_IB_CORE=y", *LAYOUT,
              *(COVERAGE if is_debug(kernel.name) else ()))
        yield out


def built_modules(folder: Path) -> list[Path]:
    """List what the last build made; a module whose source is gone is not among it."""
    order = (folder / "modules.order").read_text().split()
    return [(folder / entry).with_suffix(".ko") for entry in order]


def build_siw(kernel: Kernel) -> list[Path]:
    """Return the software iWARP driver, which Debian's kernels leave out."""
    if not kernel.packages or kernel.too_old:
        return []
    packages = kernel.packages

    def fill(draft: Path) -> None:
        say(f"building siw for Linux {kernel.release}, once")
        name = f"linux-source-{series_of(kernel.release)}"
        work = draft / "work"
        source = f"{name}/drivers/infiniband/sw/siw"
        packages.unpack([name], work)
        run("tar", "-xf", work / f"usr/src/{name}.tar.xz", "-C", work, source)
        _make(kernel, work / source, "CONFIG_RDMA_SIW=m")
        run(kernel.strip, "--strip-debug", "-o", draft / "siw.ko", work / source / "siw.ko")
        shutil.rmtree(work)

    return [cached(kernel.home / "siw", fill) / "siw.ko"]


def mirror_sources(out: Path) -> None:
    """Link each source into out, since these kernels' Kbuild writes beside what it reads."""
    for link in list(out.rglob("*")):
        if link.is_symlink() and not link.exists():
            link.unlink()
    for source in sources():
        link = out / source.relative_to(CHECKOUT)
        if link.resolve() != source:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(source)


def sources() -> Iterator[Path]:
    yield CHECKOUT / "Kbuild"
    for path in (CHECKOUT / "kmod").rglob("*"):
        if path.is_file() and not any(map(path.match, PRODUCTS)):
            yield path


def _make(kernel: Kernel, folder: Path, *settings: str) -> None:
    # Debug information is slow to make.
    settings += ("CONFIG_DEBUG_INFO_BTF_MODULES=", "KCFLAGS=-g0")
    run("make", "-s", f"-j{job_count()}", "-C", kernel.headers, f"M={folder}", *settings, "modules")
