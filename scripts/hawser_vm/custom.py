# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""A kernel and modules that the user built. Nothing is written to their folders."""

import hashlib
import shutil
from pathlib import Path

from . import kbuild
from .host import BUILD, RunnerError, cached, run
from .kernels import Kernel
from .module_tree import CM_MODULES

IMAGE = "arch/x86/boot/bzImage"
RELEASE = "include/config/kernel.release"
LISTS = ("modules.order", "modules.builtin", "modules.builtin.modinfo")

# What guest/init and guest/main use, built in or as modules.
NEEDED = """
    X86_64 SMP MODULE_UNLOAD BLK_DEV_INITRD DEVTMPFS TMPFS DEBUG_FS MAGIC_SYSRQ SERIAL_8250_CONSOLE
    VIRTIO_PCI VIRTIO_CONSOLE NET_9P_VIRTIO 9P_FS CONFIGFS_FS DUMMY
    INFINIBAND_USER_ACCESS INFINIBAND_ADDR_TRANS RDMA_RXE
""".split()


def kernel(build: Path) -> Kernel:
    """Return the kernel in a build folder, laid out as if it had been installed."""
    build = build.resolve()
    for name in (".config", RELEASE, IMAGE, "Module.symvers", *LISTS):
        if not (build / name).is_file():
            raise RunnerError(f"{build} has no {name}; run make bzImage modules there")
    release = (build / RELEASE).read_text().strip()
    modules = kbuild.built_modules(build)
    for module in modules:
        if not module.is_file():
            raise RunnerError(f"{module} is missing; run make modules in {build}")

    # A new home has Hawser's modules built afresh, which a change inside a driver does not need.
    digest = hashlib.sha256(bytes(build))
    for name in (RELEASE, "Module.symvers", *LISTS):
        digest.update((build / name).read_bytes())
    home = BUILD / "kernels" / digest.hexdigest()[:16]
    stamp = repr([module.stat().st_mtime_ns for module in modules])
    found = Kernel("custom", home, release, build, stamp)

    def fill(draft: Path) -> None:
        tree = draft / found.modules.relative_to(home)
        links = {tree / "kernel" / module.relative_to(build): module for module in modules}
        links[draft / found.image.relative_to(home)] = build / IMAGE
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)
        for name in LISTS:
            shutil.copy(build / name, tree)

    cached(home, fill)
    return found


def check(kernel: Kernel, stack: str) -> None:
    """Refuse a configuration that a guest cannot work with."""
    changes = [f"CONFIG_{name}=y" for name in NEEDED if name not in kernel.config]
    if stack == "hawser" and kernel.config.get("INFINIBAND") != "m":
        changes.append("CONFIG_INFINIBAND=m")
    if stack == "hawser" and "MODULE_SIG_FORCE" in kernel.config:
        changes.append("CONFIG_MODULE_SIG_FORCE=n")
    if changes:
        raise RunnerError(f"a guest needs {' '.join(changes)} in {kernel.headers}/.config")


def modules(files: list[Path], kernel: Kernel) -> list[Path]:
    """Return the files, having checked that each is a module which the guest could load."""
    taken = {*CM_MODULES, "ib_ucm"}
    for file in files:
        if not file.is_file():
            raise RunnerError(f"{file} is not a file")
        if file.suffix != ".ko" or b"\0vermagic=" not in file.read_bytes():
            raise RunnerError(f"{file} is not an uncompressed kernel module")
        release = run("modinfo", "-F", "vermagic", file.absolute()).partition(" ")[0]
        if release != kernel.release:
            raise RunnerError(f"{file} was built for Linux {release}, not {kernel.release}")
        name = file.stem.replace("-", "_")
        if name in taken:
            raise RunnerError(f"{file}: the guest gets {name} from --stack or another --module")
        taken.add(name)
    return [file.absolute() for file in files]
