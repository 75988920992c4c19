# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The kernel itself refuses a set that is half stock and half Hawser's."""

import os
from pathlib import Path

import pytest

from pysupport import modules
from pysupport.commands import attempt, run
from pysupport.environment import BIN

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


def test_a_foreign_ib_core_is_refused(kernel_log, tmp_path):
    """A copy of the kernel's own stands in, without its signature and its mark of origin."""
    image = (STOCK / "ib_core.ko").read_bytes()
    assert b"intree=Y" in image
    foreign = tmp_path / "ib_core.ko"
    foreign.write_bytes(image.replace(b"intree=Y", b"origin=?").replace(b"~Module sig", b"~" * 11))
    try:
        modules.unload_rxe()
        modules.unload("ib_core")
        run("insmod", foreign)
        assert attempt("insmod", OWN / "ib_cm.ko")[0] != 0 and not modules.owner("ib_cm")
        assert "refusing an ib_core that is not the kernel's own" in "\n".join(kernel_log.lines())
        assert "ib_core is not that of Linux" in attempt(BIN / "hawser", "doctor")[1]
        run("insmod", OWN / "ib_cm.ko", "foreign_ib_core=1")
    finally:
        modules.unload("ib_core")
        run("modprobe", "-a", "ib_uverbs", "rdma_rxe")
        modules.load_cm()
        run("rdma", "link", "add", "rxe0", "type", "rxe", "netdev", "hw0")
