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

from . import apt, small_kernel, source, toolchain
from .architectures import AMD64, Architecture
from .host import RunnerError, cache_dir, cached, run, say
from .versions import numbers, plain, series_of

USUAL = ("6.1", "6.12", "newest")  # what the tests run on
DEFAULT = "6.12"
NAMES = "a series such as 6.12, newest, either with -rt, -debug or -gendwarfksyms, host or debug"
BUILT_HERE = ("debug", "gendwarfksyms")  # flavours that Debian does not have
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
    small: bool = False  # it was built here, with only what the tests need
    architecture: Architecture = AMD64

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
    def strip(self) -> str:
        return f"{self.architecture.triplet}-strip" if self.architecture.foreign else "strip"

    @property
    def image(self) -> Path:
        return self.home / "root/boot" / f"vmlinuz-{self.release}"

    @property
    def modules(self) -> Path:
        return self.home / "root/lib/modules" / self.release


def name_argument(text: str) -> str:
    """The type of a --kernel option."""
    flavours = "|".join(("rt", *BUILT_HERE))
    if not re.fullmatch(rf"([0-9]{{1,3}}\.[0-9]{{1,3}}|newest)(-({flavours}))?|host|debug", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not {NAMES}")
    return text


def is_debug(name: str) -> bool:
    return name.endswith("debug")


def _split(name: str) -> tuple[str, str]:
    """Return a name's series, which may be "newest", and its flavour."""
    series, _, flavour = (f"{DEFAULT}-debug" if name == "debug" else name).partition("-")
    return series, flavour


def source_of(name: str) -> Path:
    series = _split(name)[0]
    if series == "host":
        raise RunnerError("only the source of Debian's kernels can be fetched")
    if series == "newest" and (packaged := _find(series)):
        series = series_of(packaged[0])
    return source.obtain(series)


def obtain(name: str, architecture: Architecture = AMD64) -> Kernel:
    """Return the named kernel, which is fetched or built if the cache lacks it."""
    if name == "host" and not architecture.foreign:
        return installed(os.uname().release)

    series, flavour = _split(name)
    packaged = None if flavour in BUILT_HERE else _find(series, flavour == "rt", architecture)
    if not packaged and (flavour == "rt" or architecture.foreign):
        raise RunnerError(f"Debian has no image and headers of Linux {architecture.label(name)}")
    if not packaged:
        home = small_kernel.obtain(source_of(name), flavour)
        return Kernel(name, home, small_kernel.release(home), home / "build", small=True)

    release, packages = packaged
    home = cache_dir() / f"debian-{plain(release)}"
    headers = home / f"root/usr/src/linux-headers-{release}"
    label = architecture.label(name)
    found = Kernel(label, home, release, headers, packages=packages, architecture=architecture)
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

    home = cached(cache_dir() / f"host-{plain(release)}-{int(image.stat().st_mtime)}", fill)
    return Kernel("host", home, release, (tree / "build").resolve())


def complete_releases(names: set[str], flavour: str) -> list[str]:
    """Pick the releases that have both image and headers out of package names, oldest first."""
    pattern = rf"linux-headers-([0-9.]+(?:-[0-9]+|\+deb[0-9.]+)?-{flavour})"
    found = [match[1] for name in names if (match := re.fullmatch(pattern, name))]
    return sorted((release for release in found if f"linux-image-{release}" in names), key=numbers)


def _sources(architecture: Architecture) -> Iterator[apt.Apt]:
    if architecture.foreign:
        yield apt.of_suites(*apt.host_suites(), architecture=architecture.name)
        return
    yield apt.HOST
    for suites in SUITES:
        yield apt.of_suites(*suites)


def _find(
    series: str, rt: bool = False, architecture: Architecture = AMD64
) -> tuple[str, apt.Apt] | None:
    """Return the latest packaged release of a series, from the first source that has any."""
    seen: dict[str, apt.Apt] = {}
    for packages in _sources(architecture):
        for release in complete_releases(packages.names("linux-"), "rt-" * rt + architecture.name):
            seen.setdefault(release, packages)
        if series == "newest":
            fitting = list(seen) if packages is not apt.HOST else []
        else:
            fitting = [release for release in seen if series_of(release) == series]
        if fitting:
            latest = max(fitting, key=numbers)
            return latest, seen[latest]
    return None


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
    own_tools = not (host_can_build or kernel.too_old or kernel.architecture.foreign)
    kbuild = [name for name in needs if "-kbuild-" in name]
    if own_tools:
        wanted += packages.closure(compilers + kbuild)
    packages.unpack(sorted(set(wanted)), root)
    if own_tools:
        toolchain.relocate(root, final, headers)
    if kernel.architecture.foreign:
        host = apt.of_suites(*apt.host_suites())
        toolchain.cross(root, headers, host, kbuild, kernel.architecture.triplet)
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
