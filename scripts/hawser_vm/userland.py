# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A guest's /usr and /etc from another Debian release or architecture than the host's."""

import hashlib
import os
import shutil
from pathlib import Path

from . import apt
from .architectures import Architecture
from .host import CHECKOUT, cache_dir, cached, job_count, run, say

TOOLS = """
    base-files bash busybox-static coreutils dash findutils fio grep ibverbs-providers iproute2
    iputils-ping kmod mawk mount procps rdmacm-utils sed util-linux
    python3-pytest python3-pytest-timeout python3-pyverbs rdma-core
""".split()

# What the harness and its tests are compiled against.
LIBRARIES = """
    libc6-dev libcli11-dev libfmt-dev libgmock-dev libgtest-dev libibverbs-dev libkmod-dev
    libmnl-dev librdmacm-dev nlohmann-json3-dev
""".split()


def obtain(suite: str, architecture: Architecture) -> Path:
    """Return a root in which the packages are unpacked. None of their scripts has run."""
    packages = apt.of_suites(suite, architecture=architecture.name)
    names = packages.closure(TOOLS + (LIBRARIES if architecture.foreign else []))
    key = hashlib.sha256(" ".join(names + packages.versions("librdmacm1")).encode()).hexdigest()

    def fill(draft: Path) -> None:
        say(f"fetching the programs of Debian's {suite} for {architecture.name}, once")
        packages.unpack(names, draft)
        _merge_usr(draft)
        _make_links_relative(draft)
        (draft / "usr/bin/awk").symlink_to("mawk")
        (draft / "etc/passwd").write_text("root:x:0:0::/tmp:/bin/bash\n")

    return cached(cache_dir() / f"userland-{suite}-{architecture.name}-{key[:12]}", fill)


def _merge_usr(root: Path) -> None:
    for name in ("bin", "sbin", "lib", "lib64"):
        old = root / name
        if old.is_dir() and not old.is_symlink():
            run("cp", "-aT", "--remove-destination", old, root / "usr" / name)
            shutil.rmtree(old)
        if not old.is_symlink():
            old.symlink_to(f"usr/{name}")


def _make_links_relative(root: Path) -> None:
    """The cross linker follows them on the host."""
    for link in (root / "usr/lib").glob("*/*.so"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(os.path.relpath(root / target.relative_to("/"), link.parent))


def cross_compile(architecture: Architecture, programs: tuple[str, ...]) -> None:
    """Build those of the project's programs for a foreign guest."""
    root = obtain(apt.host_suite(), architecture)
    settings = {
        "SYSTEM_NAME": "Linux",
        "SYSROOT": root,
        "C_COMPILER": f"{architecture.triplet}-gcc",
        "CXX_COMPILER": f"{architecture.triplet}-g++",
        "FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
        "FIND_ROOT_PATH_MODE_PACKAGE": "ONLY",
    }
    folders = f"{root}/usr/lib/{architecture.triplet}/pkgconfig:{root}/usr/share/pkgconfig"
    run(
        *("env", f"PKG_CONFIG_SYSROOT_DIR={root}", f"PKG_CONFIG_LIBDIR={folders}"),
        *("cmake", "--fresh", "-S", CHECKOUT, "-B", architecture.programs, "-G", "Ninja"),
        *(f"-DCMAKE_{name}={value}" for name, value in settings.items()),
    )
    run("ninja", "-C", architecture.programs, f"-j{job_count()}", *(f"bin/{p}" for p in programs))
