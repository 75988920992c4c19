# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Kernels that are built here, with only what the tests need."""

import hashlib
import re
import shutil
import subprocess
from pathlib import Path

from .host import CHECKOUT, RunnerError, cache_dir, job_count, locked, outside_make, run, say

CONFIG = CHECKOUT / "scripts/debug.config"
DEBUG_ONLY = "# Only the debug kernel has the rest."

# This flavour also signs its modules, with a key that stays in build/certs.
GENDWARFKSYMS = """
    MODVERSIONS BASIC_MODVERSIONS GENDWARFKSYMS DEBUG_INFO_DWARF5 MODULE_SIG MODULE_SIG_ALL
""".split()

# These folders use no object of a connection manager, and without KASAN's checks they are quicker
# to build and to run. This goes in the environment, where a folder's own setting overrides it.
UNCHECKED = (
    "arch/% block/% drivers/acpi/% drivers/pci/% drivers/tty/% drivers/virtio/% fs/9p/% "
    "fs/netfs/% mm/% net/9p/%"
)


def options(flavour: str) -> list[str]:
    text = CONFIG.read_text()
    if flavour != "debug":
        text = text.partition(DEBUG_ONLY)[0]
    if flavour == "gendwarfksyms":
        text += "".join(f"CONFIG_{name}=y\n" for name in GENDWARFKSYMS)
    return sorted(re.findall(r"^CONFIG_.*", text, re.MULTILINE))


def obtain(source: Path, flavour: str) -> Path:
    """Return the kernel's folder, which has build/ for Kbuild, and root/ with the installed files.

    A build that was interrupted goes on where it stopped.
    """
    wanted = "".join(f"{line}\n" for line in options(flavour))
    key = hashlib.sha256(f"{wanted}{UNCHECKED}\n".encode()).hexdigest()[:12]
    version = source.name.removeprefix("source-")
    home = cache_dir() / f"{flavour or 'small'}-{version}-{key}"
    with locked(home):
        if not (home / "done").exists():
            say(f"building {home.name}, once; that takes up to 25 minutes on two cores")
            _build(source, home, wanted)
            (home / "done").touch()
    return home


def release(home: Path) -> str:
    return (home / "build/include/config/kernel.release").read_text().strip()


def _build(source: Path, home: Path, wanted: str) -> None:
    for folder in ("build", "root/boot"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / "config").write_text(wanted)
    _make(source, home, f"KCONFIG_ALLCONFIG={home}/config", "allnoconfig")
    missing = set(wanted.split()) - set((home / "build/.config").read_text().split())
    if dropped := sorted(_known_options(source, missing)):
        raise RunnerError(f"Kconfig dropped {' '.join(dropped)} from {home}/build/.config")
    _make(source, home, "bzImage", "modules")
    _make(source, home, f"INSTALL_MOD_PATH={home}/root", "modules_install")
    shutil.copy(home / "build/arch/x86/boot/bzImage", home / f"root/boot/vmlinuz-{release(home)}")


def _known_options(source: Path, lines: set[str]) -> set[str]:
    """Return the lines that set an option which this version of Linux has."""
    text = run("find", source, "-name", "Kconfig*", "-type", "f", "-exec", "cat", "{}", "+")
    names = set(re.findall(r"^\s*(?:menu)?config\s+(\w+)", text, re.MULTILINE))
    return {line for line in lines if line.removeprefix("CONFIG_").partition("=")[0] in names}


def _make(source: Path, home: Path, *words: str) -> None:
    command = ["make", "-C", str(source), f"O={home}/build", f"-j{job_count()}", *words]
    env = outside_make() | {"KASAN_SANITIZE": f"$(if $(filter {UNCHECKED},$(obj)/),n)"}
    log = home / "log"
    with log.open("a") as out:
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
    if done.returncode:
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-30:])
        raise RunnerError(f"the kernel's build failed. {log} ends:\n{tail}")
