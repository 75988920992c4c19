# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""DEVICE_REMOVAL must come while the application still holds its uverbs file.

ib_core tells its clients of a removal in the reverse of their load order, and ib_uverbs then
waits for its files to close. An application closes its own only when it gets the event.
A driver that can disassociate its files spares that wait, as newer rxe does, so these use siw.
"""

from contextlib import contextmanager
from pathlib import Path

from pysupport import modules
from pysupport.commands import Background, run
from pysupport.deviations import deviates
from pysupport.devices import SoftDevice, soft_device
from pysupport.environment import ADDRESS
from pysupport.ucm import Channel
from pysupport.waiting import wait_until

REMOVED = "198.51.100.1"
VERBS = Path("/sys/class/infiniband_verbs")


def reload(*order):
    """Drivers may need ib_uverbs, so the guest's own device goes and comes back."""
    modules.unload_cm()
    modules.unload_rxe()
    modules.unload("ib_uverbs")
    run("modprobe", "-a", *order)
    run("modprobe", "-a", "rdma_ucm", "rdma_rxe")
    own = SoftDevice("rxe0", "hw0")
    own.add()
    own.wait_for_gid(ADDRESS)


@contextmanager
def uverbs_loaded_last():
    try:
        reload("rdma_cm", "ib_uverbs")
        yield
    finally:
        reload("ib_uverbs", "rdma_cm")


def event_comes_while_uverbs_is_open():
    run("modprobe", "siw")
    with soft_device("siw1", f"{REMOVED}/24", driver="siw") as device, Channel() as channel:
        listener = channel.listener(REMOVED, 7000)
        (node,) = (n for n in VERBS.glob("uverbs*") if (n / "ibdev").read_text() == "siw1\n")
        with open(f"/dev/infiniband/{node.name}", "r+b", buffering=0) as uverbs:
            with Background("rdma", "link", "delete", device.name) as removal:
                try:
                    wait_until(lambda: not node.exists(), "ib_uverbs to begin its wait")
                    in_time = channel.has_event()
                    assert removal.process.poll() is None
                finally:
                    uverbs.close()
                listener.expect("DEVICE_REMOVAL")
                removal.finish()
        assert not channel.has_event()
    return in_time


def test_ib_uverbs_loaded_first():
    assert event_comes_while_uverbs_is_open()


def test_ib_uverbs_loaded_last():
    with uverbs_loaded_last():
        assert event_comes_while_uverbs_is_open() == deviates("removal-load-order")
