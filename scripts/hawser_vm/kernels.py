# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that a guest can boot, fetched or built into the cache."""

import re
import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .host import CHECKOUT, RunnerError, cache_dir, cached, run, say, unpack_packages

# Debian renames the real packages with each point release; these keep their names.
META_PACKAGES = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"}
NAMES = (*META_PACKAGES, "debug")

# Drivers for hardware that no guest has. Without them depmod is several times faster.
UNUSED_MODULES = """
    sound drivers/comedi drivers/gpu drivers/hid drivers/hwmon drivers/iio drivers/input
    drivers/media drivers/net/can drivers/net/ethernet drivers/net/usb drivers/net/wireless
    drivers/infiniband/hw drivers/platform drivers/staging drivers/usb
""".split()


@dataclass(frozen=True)
class Kernel:
    name: str  # one of NAMES, or "custom"
    home: Path  # its directory in the cache, whose name tells versions apart
    release: str  # what uname -r prints
    headers: Path  # for make -C
    stamp: str = ""  # changes whenever a module does, if that can happen within one home

    @cached_property
    def config(self) -> dict[str, str]:
        """The options that are set, without their CONFIG_."""
        text = (self.headers / ".config").read_text(errors="replace")
        return dict(re.findall(r"^CONFIG_(\w+)=(.*)", text, re.MULTILINE))

    @property
    def image(self) -> Path:
        return self.home / "root/boot" / f"vmlinuz-{self.release}"

    @property
    def modules(self) -> Path:
        return self.home / "root/lib/modules" / self.release


def obtain(name: str) -> Kernel:
    """Return the named kernel, which is fetched or built if the cache lacks it."""
    if name == "debug":
        home = Path(run(CHECKOUT / "scripts/debug-kernel").strip())
        release = (home / "build/include/config/kernel.release").read_text().strip()
        return Kernel(name, home, release, home / "build")

    meta = META_PACKAGES[name]
    headers = _dependency(meta, r"linux-headers-\S+")
    release = headers.removeprefix("linux-headers-")
    if not release.startswith(f"{name}."):
        raise RunnerError(f"{meta} gives Linux {release}, not {name}; the host must be Debian 12")
    home = cache_dir() / f"debian-{re.sub(r'[^0-9a-z.]', '-', release)}"
    cached(home, lambda draft: _fetch(release, draft, home))
    return Kernel(name, home, release, home / "root/usr/src" / headers)


def _dependency(package: str, pattern: str) -> str:
    listing = run("apt-cache", "depends", package, "apt")  # a known name keeps the status 0
    match = re.search(rf"Depends: ({pattern})$", listing, re.MULTILINE)
    if not match:
        raise RunnerError(f"apt does not know {package}; run apt-get update on Debian 12")
    return match[1]


def _fetch(release: str, draft: Path, home: Path) -> None:
    """Unpack a kernel and its headers into draft, ready for use at home."""
    say(f"fetching Debian's Linux {release}, once")
    headers = f"linux-headers-{release}"
    packages = [
        f"linux-image-{release}",
        headers,
        _dependency(headers, r"linux-headers-\S+-common"),
        _dependency(headers, r"linux-kbuild-\S+"),
    ]
    root = draft / "root"
    unpack_packages(packages, root)

    makefile = root / "usr/src" / headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{home}/root/usr/src/"))

    modules = root / "lib/modules" / release
    for folder in UNUSED_MODULES:
        shutil.rmtree(modules / "kernel" / folder, ignore_errors=True)
    # Decompressing once here is far cheaper than at each load under emulation.
    run("find", modules, "-name", "*.ko.xz", "-exec", "xz", "-d", "{}", "+")
