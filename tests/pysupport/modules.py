# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Load and unload the connection manager, and tell whose it is."""

from pathlib import Path

from .commands import attempt, run
from .waiting import wait_until

# Each needs those after it.
CM_MODULES = ("rdma_ucm", "rdma_cm", "ib_cm")


def owner(module: str) -> str | None:
    """Return "hawser" or "stock", or None if the module is not loaded."""
    folder = Path("/sys/module") / module
    if not folder.exists():
        return None
    version = folder / "version"
    return "hawser" if version.exists() and version.read_text().startswith("hawser-") else "stock"


def unload(module: str) -> None:
    """Unload a module, if it is loaded, after all those that use it."""
    if owner(module):
        for holder in list(Path("/sys/module", module, "holders").iterdir()):
            unload(holder.name)
        run("rmmod", module)


def unload_rxe() -> None:
    """Its device goes first, since under lockdep the socket of each QP holds the module."""
    attempt("rdma", "link", "delete", "rxe0")
    users = Path("/sys/module/rdma_rxe/refcnt")
    wait_until(lambda: not users.exists() or users.read_text() == "0\n", "rxe's sockets to go")
    unload("rdma_rxe")


def unload_cm() -> None:
    unload("ib_cm")


def load_cm() -> None:
    run("modprobe", "rdma_ucm")
