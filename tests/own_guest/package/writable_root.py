# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Turn a guest into a Debian machine that packages can be installed on, with no checkout."""

import os
import re
import shutil
from pathlib import Path

from pysupport.commands import run
from pysupport.environment import CHECKOUT, IN_GUEST

RELEASE = os.uname().release
INITRAMFS = Path(f"/boot/initrd.img-{RELEASE}")
ROOT = Path("/run/root")


def _mount(target, *how):
    inside = ROOT / Path(target).relative_to("/")
    inside.mkdir(parents=True, exist_ok=True)
    run("mount", *how, inside)
    return inside


def _blank(target):
    return _mount(target, "-t", "tmpfs", "-o", "mode=755", "tmpfs")


def _add_kernel(kernel):
    """Install the kernel as Debian does, but with few modules, so that depmod is quick."""
    shutil.copytree(kernel / "boot", ROOT / "boot")
    source = Path("/lib/modules", RELEASE)
    tree = _blank("/usr/lib/modules") / RELEASE
    needs = run("modprobe", "--show-depends", "-a", "rdma_ucm", "rdma_rxe", "dummy")
    files = set(re.findall(rf"^insmod {re.escape(str(source))}/(\S+)", needs, re.MULTILINE))
    assert files, needs
    for name in (*files, "modules.order", "modules.builtin", "modules.builtin.modinfo"):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source / name, tree / name)
    _mount(kernel, "--bind", kernel)
    (tree / "build").symlink_to(kernel / f"usr/src/linux-headers-{RELEASE}")


def enter(kernel):
    """Make the root in memory, over the host's files, and chroot to it.

    kernel is the folder in which the running kernel's packages are unpacked.
    """
    assert IN_GUEST, "this runs only in a guest"
    run("modprobe", "overlay")
    _blank("/")
    for name in ("etc", "usr", "var"):
        upper, work = Path("/run/upper", name), Path("/run/work", name)
        upper.mkdir(parents=True)
        work.mkdir(parents=True)
        layers = f"lowerdir=/{name},upperdir={upper},workdir={work}"
        _mount(f"/{name}", "-t", "overlay", "-o", layers, "overlay")
    for name in ("bin", "lib", "lib64", "sbin"):
        (ROOT / name).symlink_to(f"usr/{name}")
    for name in ("/dev", "/proc", "/sys", "/results", "/run/hawser"):
        _mount(name, "--rbind", name)
    # The host's own settings have no say, nor has a checkout that is below /usr or /var.
    for name in ("/tmp", "/etc/dpkg/dpkg.cfg.d", "/etc/modprobe.d", "/var/lib/dkms", CHECKOUT):
        _blank(name)
    _add_kernel(kernel)
    os.chroot(ROOT)
    os.chdir("/")
    run("depmod")
    # Indexing the host's manual pages would take minutes.
    Path("/var/lib/man-db/auto-update").unlink(missing_ok=True)


def add_initramfs():
    """Have initramfs-tools keep a small initramfs with rdma_ucm. Until it does, that is empty."""
    for hook in Path("/usr/share/initramfs-tools/hooks").iterdir():
        hook.unlink()
    settings = Path("/etc/initramfs-tools")
    (settings / "conf.d/small").write_text("MODULES=list\nCOMPRESS=gzip\nCOMPRESSLEVEL=1\n")
    (settings / "modules").write_text("rdma_ucm\n")
    INITRAMFS.touch()
