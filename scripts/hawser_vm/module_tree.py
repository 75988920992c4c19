# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The guest's /lib/modules, in which modprobe finds the chosen stack."""

import hashlib
import re
import shutil
from contextlib import ExitStack
from pathlib import Path

from . import kbuild
from .host import RunnerError, cached, run, say
from .kernels import Kernel

STACKS = ("hawser", "stock")
CM_MODULES = ("ib_cm", "rdma_cm", "rdma_ucm")


def assemble(kernel: Kernel, stack: str, extra: list[Path], work: Path) -> Path:
    """Make a root for modprobe -d for each stack, work/STACK, and return the chosen tree.

    Both are there so that a test can swap stacks within one boot.
    """
    with ExitStack() as held:
        try:
            folder = held.enter_context(kbuild.project(kernel))
        except RunnerError:
            # On the kernels that Hawser is tested with, a broken build must not go unnoticed.
            if stack == "hawser" or not (kernel.too_old or kernel.name in ("custom", "host")):
                raise
            say(f"going on without Hawser's test modules, which Linux {kernel.release} cannot have")
            return _make_tree(kernel, extra, work / "stock")
        ours = kbuild.built_modules(folder)
        missing = set(CM_MODULES) - {module.stem for module in ours}
        if missing and stack == "hawser":
            raise RunnerError(f"the working tree does not build {', '.join(sorted(missing))}")
        testing = [m for m in ours if m.is_relative_to(folder / "kmod/testing")]
        trees = {
            "hawser": _make_tree(kernel, ours + extra, work / "hawser"),
            "stock": _make_tree(kernel, testing + extra, work / "stock"),
        }
    return trees[stack]


def _make_tree(kernel: Kernel, ours: list[Path], root: Path) -> Path:
    """Make root/lib/modules/RELEASE and return it.

    Our modules are copied into updates/, where they hide the stock ones of the same name,
    and where a later build cannot change them under a running guest.
    """
    tree = root / "lib/modules" / kernel.release
    (tree / "updates").mkdir(parents=True)
    (tree / "kernel").symlink_to(kernel.modules / "kernel")
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        shutil.copy(kernel.modules / name, tree)
    for module in kbuild.build_siw(kernel) + ours:
        run(kernel.strip, "--strip-debug", "-o", tree / "updates" / module.name, module)

    def index(draft: Path) -> None:
        config = root / "depmod.conf"
        config.write_text("search updates built-in\n")
        run("depmod", "-C", config, "-b", root, kernel.release)
        for file in tree.glob("modules.*"):
            shutil.copy(file, draft)

    indexes = cached(kernel.home / "depmod" / _index_key(kernel, tree), index)
    shutil.copytree(indexes, tree, dirs_exist_ok=True)
    return tree


def load_order(tree: Path, names: tuple[str, ...]) -> list[Path]:
    """List the files to insmod for names, dependencies first. A built-in needs none."""
    needs = {}
    for line in (tree / "modules.dep").read_text().splitlines():
        files = line.replace(":", "").split()
        needs[Path(files[0]).stem] = files[::-1]
    return list(dict.fromkeys(tree / file for name in names for file in needs.get(name, [])))


def _index_key(kernel: Kernel, tree: Path) -> str:
    """Digest what depmod's output depends on, so that most edits need no new depmod."""
    digest = hashlib.sha256(kernel.stamp.encode())
    for module in sorted((tree / "updates").iterdir()):
        fields = re.findall(rb"(?:alias|depends|softdep)=[^\0]*", module.read_bytes())
        digest.update(repr((module.name, fields)).encode())
    return digest.hexdigest()[:16]
