# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel itself refuses a set that is half stock and half Hawser's."""

import os
from pathlib import Path

import pytest

from pysupport import modules
from pysupport.commands import attempt, run

pytestmark = pytest.mark.hawser_only

OWN = Path("/lib/modules", os.uname().release, "updates")
STOCK = OWN.parent / "kernel/drivers/infiniband/core"


@pytest.mark.parametrize(
    "below, above, reason",
    [
        (OWN, STOCK, "refusing {} (stock) on hawser-"),
        (STOCK, OWN, "{}: Unknown symbol hawser_needs_its_own_ib_cm"),
    ],
    ids=["stock-on-hawser", "hawser-on-stock"],
)
def test_a_mixed_set_is_refused(kernel_log, below, above, reason):
    try:
        modules.unload_cm()
        run("insmod", below / "ib_cm.ko")
        for module in ("rdma_cm", "rdma_ucm"):
            status, _ = attempt("insmod", above / f"{module}.ko")
            assert status != 0 and not modules.owner(module)
            assert reason.format(module) in "\n".join(kernel_log.lines())
            run("insmod", below / f"{module}.ko")
    finally:
        modules.unload_cm()
        modules.load_cm()
