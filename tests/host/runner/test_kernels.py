# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Choosing a kernel among Debian's, taking an installed one, and what the host has to have."""

import lzma
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest

from hawser_vm import apt, kernels, small_kernel, source
from hawser_vm.host import RunnerError
from pysupport.environment import CHECKOUT

pytestmark = pytest.mark.host


@dataclass
class Lists:
    releases: str

    def names(self, prefix):
        names = {"linux-image-9.9.0-1-amd64", "linux-headers-9.8.0-1-amd64", "linux-headers-amd64"}
        for release in self.releases.split():
            names |= {f"linux-image-{release}-amd64", f"linux-headers-{release}-amd64"}
        return names


@pytest.fixture
def archive(monkeypatch):
    """The host's lists, and then those of each entry of SUITES."""
    lists = [
        Lists("6.1.0-9 6.1.0-59 6.1.0-60-cloud 6.12.9+deb12"),
        Lists("6.12.99+deb13 7.2.12+deb13 7.10.1+deb13 7.3.8+deb13 7.3.8+deb13-rt"),
        Lists("6.1.0-61"),
        Lists("5.10.0-32"),
    ]
    monkeypatch.setattr(apt, "HOST", lists[0])
    monkeypatch.setattr(apt, "of_suites", lambda *suites: lists[1 + kernels.SUITES.index(suites)])
    return lists


@pytest.mark.parametrize(
    "name, release, nearest",
    [
        ("6.1", "6.1.0-59", 0),
        ("6.12", "6.12.9+deb12", 0),
        ("7.2", "7.2.12+deb13", 1),
        ("newest", "7.10.1+deb13", 1),
        ("newest-rt", "7.3.8+deb13-rt", 1),
        ("5.10", "5.10.0-32", 3),
    ],
)
def test_a_name_gives_the_latest_release_of_the_nearest_source(archive, name, release, nearest):
    series, flavour = kernels._split(name)
    assert kernels._find(series, flavour == "rt") == (f"{release}-amd64", archive[nearest])


@pytest.fixture
def sources(archive, monkeypatch):
    """The archive has these versions as source, and fetching or building one only names it."""
    versions = ["6.18.9-1~bpo13+1", "6.18.15-1~bpo13+1", "7.10.1-1", "6.12.117-1"]
    binaries = apt.of_suites
    lists = SimpleNamespace(versions=lambda name: versions)
    monkeypatch.setattr(apt, "of_suites", lambda *suites, kind="deb": (
        lists if kind == "deb-src" else binaries(*suites)))
    monkeypatch.setattr(source, "cached", lambda path, fill: path)
    monkeypatch.setattr(small_kernel, "obtain", lambda tree, flavour: Path(flavour, tree.name))
    monkeypatch.setattr(small_kernel, "release", str)


@pytest.mark.parametrize(
    "name, built",
    [
        ("6.18", "source-6.18.15-1-bpo13-1"),
        ("6.18-gendwarfksyms", "gendwarfksyms/source-6.18.15-1-bpo13-1"),
        ("debug", "debug/source-6.12.117-1"),
        ("newest-debug", "debug/source-7.10.1-1"),
    ],
)
def test_what_debian_has_no_packages_of_is_built_from_the_latest_source(sources, name, built):
    assert kernels.obtain(name).release == built


def test_a_kernel_that_cannot_be_had_is_refused(sources):
    with pytest.raises(RunnerError, match="no Linux 9.9, but has 6.12, 6.18, 7.10$"):
        kernels.obtain("9.9")
    with pytest.raises(RunnerError, match="no image and headers of Linux 6.18-rt"):
        kernels.obtain("6.18-rt")


def test_only_the_debug_kernel_has_the_checks():
    plain, debug = set(small_kernel.options("")), set(small_kernel.options("debug"))
    assert plain < debug and {"CONFIG_KASAN=y", "CONFIG_PROVE_LOCKING=y"} <= debug - plain
    assert {f"CONFIG_{name}" for name in ("RDMA_RXE=m", "NVME_RDMA=m")} <= plain


def test_an_installed_kernel_is_copied_without_added_modules(tmp_path, monkeypatch):
    monkeypatch.setenv("HAWSER_CACHE", str(tmp_path / "cache"))
    tree = "lib/modules/7.0.1-generic"
    files = {
        "boot/vmlinuz-7.0.1-generic": b"image",
        f"{tree}/build/.config": b"CONFIG_SMP=y\n",
        f"{tree}/kernel/ib_core.ko.xz": lzma.compress(b"module"),
        f"{tree}/updates/ib_core.ko": b"foreign",
        **{f"{tree}/modules.{name}": b"" for name in ("order", "builtin", "builtin.modinfo")},
    }
    for missing in ("cannot read .*vmlinuz", "no kernel headers", *[None] * (len(files) - 2)):
        if missing:
            with pytest.raises(RunnerError, match=missing):
                kernels.installed("7.0.1-generic", tmp_path)
        name = next(iter(files))
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(files.pop(name))

    kernel = kernels.installed("7.0.1-generic", tmp_path)
    assert kernel.image.read_bytes() == b"image" and kernel.config == {"SMP": "y"}
    assert [module.read_bytes() for module in kernel.modules.rglob("*.ko*")] == [b"module"]


def programs(folder, *names):
    """Return an environment whose PATH has only these."""
    for name in names:
        (folder / name).symlink_to(shutil.which(name))
    return os.environ | {"PATH": str(folder)}


def test_a_host_without_apt_is_told_what_it_lacks(tmp_path):
    env = programs(tmp_path, "awk", "dirname")
    wanted = tmp_path / "list"
    command = [CHECKOUT / "scripts/install-deps", wanted]

    wanted.write_text("gawk awk\r\n\nlibc6-dev stdio.h\nno-way-to-tell")
    assert subprocess.run(command, env=env).returncode == 0

    wanted.write_text("gawk awk\nold|new no-such-program\nlibnone-dev none/none.h\n")
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 3
    assert done.stderr.splitlines() == [
        "install-deps: no-such-program is missing; Debian has it as new",
        "install-deps: none/none.h is missing; Debian has it as libnone-dev",
    ]


def test_dracut_is_given_the_image_that_exists(tmp_path):
    (tmp_path / "dracut").symlink_to(shutil.which("echo"))
    (tmp_path / "initramfs-7.0.1.img").touch()
    command = [CHECKOUT / "packaging/refresh-initramfs", "7.0.1", tmp_path]
    said = subprocess.check_output(command, env=programs(tmp_path), text=True)
    assert said == f"--force {tmp_path}/initramfs-7.0.1.img 7.0.1\n"


def test_the_dkms_source_is_staged_from_a_checkout(tmp_path):
    make = ["make", "-s", "-C", CHECKOUT, f"DESTDIR={tmp_path}"]
    subprocess.run([*make, "install-dkms"], check=True)
    (source,) = tmp_path.glob("usr/src/hawser-*")
    version = source.name.removeprefix("hawser-")
    assert f'PACKAGE_VERSION="{version}"' in (source / "dkms.conf").read_text()
    assert set(os.listdir(source / "kmod/compat")) == set(os.listdir(CHECKOUT / "kmod/compat"))
    assert not (source / "kmod/testing").exists()
    subprocess.run([*make, "uninstall-dkms"], check=True)
    assert not source.exists()
