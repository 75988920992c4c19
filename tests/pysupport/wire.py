# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Two rxe devices on the ends of a veth, so that packets really cross a link.

Both ends are in one network namespace, as older rxe works in no other. Traffic takes the link only
if its source address is bound: that ties the route to a netdev, and so passes over loopback.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .commands import run
from .devices import SoftDevice, add_address, netdev

LEFT = "198.51.100.1"
RIGHT = "198.51.100.2"


class End(NamedTuple):
    device: SoftDevice
    link: str
    address: str


def join(one: End, other: End) -> None:
    """Give each end its address, and a static neighbour entry for the other end.

    A veth answers ARP before ib_core has begun to wait for the answer, and on stock a lookup
    that has missed it sits out its whole timeout.
    """
    for end, peer in (one, other), (other, one):
        Path("/proc/sys/net/ipv4/conf", end.link, "accept_local").write_text("1")
        add_address(end.link, f"{end.address}/{64 if ':' in end.address else 24}")
        mac = Path("/sys/class/net", peer.link, "address").read_text().strip()
        run("ip", "neighbour", "replace", peer.address, "lladdr", mac, "dev", end.link)
        end.device.wait_for_gid(end.address)


@contextmanager
def wire() -> Iterator[tuple[SoftDevice, SoftDevice]]:
    """Yield the devices that have the addresses LEFT and RIGHT."""
    with netdev("wire", kind="veth"):
        with SoftDevice("left", "wire") as left, SoftDevice("right", "wire-peer") as right:
            join(End(left, left.netdev, LEFT), End(right, right.netdev, RIGHT))
            yield left, right
