# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernels that a guest can boot, fetched or built into the cache."""

import argparse
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import apt, toolchain
from .host import CHECKOUT, RunnerError, cache_dir, cached, run, say

USUAL = ("6.1", "6.12")  # what the tests run on
NAMES = "a series such as 6.12, newest, either with -rt, host or debug"
OLDEST = (6, 1)  # for Hawser's modules

# Where to look for a series that the host's apt lacks, newest first.
SUITES = (("stable-backports", "stable"), ("oldstable",), ("oldoldstable",))

UNPACKERS = {"xz": ("xz", "-d"), "zst": ("zstd", "-dq", "--rm"), "gz": ("gzip", "-d")}

# Drivers for hardware that no guest has. Without them depmod is several times faster.
UNUSED_MODULES = """
    sound drivers/comedi drivers/gpu drivers/hid drivers/hwmon drivers/iio drivers/input
    drivers/media drivers/net/can drivers/net/ethernet drivers/net/usb drivers/net/wireless
    drivers/infiniband/hw drivers/platform drivers/staging drivers/usb
""".split()


@dataclass(frozen=True)
class Kernel:
    name: str  # as --kernel takes it, or "custom"
    home: Path  # its directory in the cache, whose name tells versions apart
    release: str  # what uname -r prints
    headers: Path  # for make -C
    stamp: str = ""  # changes whenever a module does, if that can happen within one home
    packages: apt.Apt | None = None  # where it came from, if it is one of Debian's

    @cached_property
    def config(self) -> dict[str, str]:
        """The options that are set, without their CONFIG_."""
        text = (self.headers / ".config").read_text(errors="replace")
        return dict(re.findall(r"^CONFIG_(\w+)=(.*)", text, re.MULTILINE))

    @property
    def too_old(self) -> bool:
        """Whether it is one of Debian's, which get no backports, from before Hawser's time."""
        return self.packages is not None and numbers(self.release) < OLDEST

    @property
    def image(self) -> Path:
        return self.home / "root/boot" / f"vmlinuz-{self.release}"

    @property
    def modules(self) -> Path:
        return self.home / "root/lib/modules" / self.release


def name_argument(text: str) -> str:
    """The type of a --kernel option."""
    if not re.fullmatch(r"([0-9]{1,3}\.[0-9]{1,3}|newest)(-rt)?|host|debug", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not {NAMES}")
    return text


def obtain(name: str) -> Kernel:
    """Return the named kernel, which is fetched or built if the cache lacks it."""
    if name == "debug":
        home = Path(run(CHECKOUT / "scripts/debug-kernel").strip())
        release = (home / "build/include/config/kernel.release").read_text().strip()
        return Kernel(name, home, release, home / "build")
    if name == "host":
        return installed(os.uname().release)

    release, packages = _find(name)
    home = cache_dir() / f"debian-{_plain(release)}"
    headers = home / f"root/usr/src/linux-headers-{release}"
    found = Kernel(name, home, release, headers, packages=packages)
    cached(home, lambda draft: _fetch(found, packages, draft / "root"))
    return found


def installed(release: str, system: Path = Path("/")) -> Kernel:
    """Return a copy of an installed kernel, without the modules that were added to it."""
    tree = system / "lib/modules" / release
    images = (system / f"boot/vmlinuz-{release}", tree / "vmlinuz")
    image = next((file for file in images if os.access(file, os.R_OK)), images[0])
    if not os.access(image, os.R_OK):
        raise RunnerError(f"cannot read {image}, the image of the running kernel")
    if not (tree / "build/.config").exists():
        raise RunnerError(f"{tree}/build has no kernel headers; install those of Linux {release}")

    def fill(draft: Path) -> None:
        say(f"copying the host's Linux {release}, once")
        copy = draft / "root/lib/modules" / release
        shutil.copytree(tree / "kernel", copy / "kernel")
        for file in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
            shutil.copy(tree / file, copy)
        _trim(copy)
        (draft / "root/boot").mkdir()
        shutil.copyfile(image, draft / f"root/boot/vmlinuz-{release}")

    home = cached(cache_dir() / f"host-{_plain(release)}-{int(image.stat().st_mtime)}", fill)
    return Kernel("host", home, release, (tree / "build").resolve())


def _plain(release: str) -> str:
    return re.sub(r"[^0-9a-z.]", "-", release)


def numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]+", release)))


def complete_releases(names: set[str], rt: bool) -> list[str]:
    """Pick the releases that have both image and headers out of package names, oldest first."""
    pattern = rf"linux-headers-([0-9.]+(?:-[0-9]+|\+deb[0-9.]+)?{'-rt' * rt}-amd64)"
    found = [match[1] for name in names if (match := re.fullmatch(pattern, name))]
    return sorted((release for release in found if f"linux-image-{release}" in names), key=numbers)


def _sources() -> Iterator[apt.Apt]:
    yield apt.HOST
    for suites in SUITES:
        yield apt.of_suites(*suites)


def _find(name: str) -> tuple[str, apt.Apt]:
    """Return the latest release of a series, from the first source that has any."""
    series = name.removesuffix("-rt")
    seen: dict[str, apt.Apt] = {}
    for packages in _sources():
        for release in complete_releases(packages.names("linux-"), rt=series != name):
            seen.setdefault(release, packages)
        if series == "newest":
            fitting = list(seen) if packages is not apt.HOST else []
        else:
            fitting = [release for release in seen if release.startswith(f"{series}.")]
        if fitting:
            latest = max(fitting, key=numbers)
            return latest, seen[latest]
    known = ", ".join(f"{a}.{b}" for a, b in sorted({numbers(release)[:2] for release in seen}))
    raise RunnerError(f"Debian has no image and headers of Linux {name}, but has those of {known}")


def point_makefile(headers: Path, root: Path) -> None:
    """Have Debian's headers find their common part under root."""
    makefile = headers / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))


def _fetch(kernel: Kernel, packages: apt.Apt, root: Path) -> None:
    """Unpack a kernel, its headers and the tools that the host lacks into root, for its home."""
    say(f"fetching Debian's Linux {kernel.release}, once")
    final = kernel.home / "root"
    headers = root / kernel.headers.relative_to(final)
    wanted = [f"linux-image-{kernel.release}", headers.name]
    needs = packages.dependencies(wanted, r"gcc-\S+|linux-\w+-\S*[0-9]\S*")
    compilers = [name for name in needs if name.startswith(("gcc-", "linux-compiler-"))]
    wanted += [name for name in needs if name not in compilers]

    versions = re.findall(r"gcc-[0-9]+", " ".join(compilers))
    host_can_build = packages is apt.HOST and all(map(shutil.which, versions))
    own_tools = not host_can_build and not kernel.too_old
    if own_tools:
        wanted += packages.closure(compilers + [name for name in needs if "-kbuild-" in name])
    packages.unpack(sorted(set(wanted)), root)
    if own_tools:
        toolchain.relocate(root, final, headers)
    point_makefile(headers, final)

    # Later releases keep the modules under /usr, and then the image among them.
    modules = root / kernel.modules.relative_to(final)
    if not modules.exists():
        modules.parent.mkdir(parents=True, exist_ok=True)
        modules.symlink_to(f"../../usr/lib/modules/{kernel.release}")
    image = root / kernel.image.relative_to(final)
    if not image.exists():
        image.parent.mkdir(exist_ok=True)
        (modules / "vmlinuz").rename(image)
    _trim(modules)


def _trim(modules: Path) -> None:
    for folder in UNUSED_MODULES:
        shutil.rmtree(modules / "kernel" / folder, ignore_errors=True)
    # Decompressing once here is far cheaper than at each load under emulation.
    for suffix, command in UNPACKERS.items():
        run("find", modules / "kernel", "-name", f"*.ko.{suffix}", "-exec", *command, "{}", "+")
