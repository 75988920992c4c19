# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Load the distribution's consumers on top of the connection manager under test."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .commands import run
from .modules import unload

MODULES = Path("/sys/module")


@contextmanager
def loaded(*consumers: str) -> Iterator[None]:
    """Load in the given order, and unload afterwards: some hold ids for as long as they live."""
    with ExitStack() as undo:
        for name in consumers:
            run("modprobe", name, timeout=60)
            undo.callback(unload, name)
            taint = (MODULES / name / "taint").read_text().strip()
            assert not taint, f"{name} was forced, or is not the kernel's own (taint {taint})"
            assert imports(name), f"{name} does not use the connection manager"
        yield


def imports(consumer: str) -> set[str]:
    """Return the connection manager's modules to which a loaded module is linked."""
    return {cm for cm in ("ib_cm", "rdma_cm") if (MODULES / cm / "holders" / consumer).exists()}
