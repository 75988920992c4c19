# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Network devices, and software RDMA devices on top of them."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .commands import run
from .waiting import wait_until


def add_address(netdev: str, address: str) -> None:
    """Add an address with its prefix length. One of IPv6 is usable at once."""
    run("ip", "address", "add", address, "dev", netdev, *(["nodad"] if ":" in address else []))


@contextmanager
def netdev(name: str, *addresses: str, kind: str = "dummy") -> Iterator[str]:
    """A netdev that is up. A veth's other end is NAME-peer, which is up too."""
    peer = ["peer", "name", f"{name}-peer"] if kind == "veth" else []
    run("ip", "link", "add", name, "up", "type", kind, *peer)
    try:
        if peer:
            run("ip", "link", "set", peer[-1], "up")
        for address in addresses:
            add_address(name, address)
        yield name
    finally:
        run("ip", "link", "delete", name)


class SoftDevice:
    """An rxe or siw device, present during a with block unless the test removes it."""

    def __init__(self, name: str, netdev: str, driver: str = "rxe") -> None:
        self.name = name
        self.netdev = netdev
        self.driver = driver
        self.sysfs = Path("/sys/class/infiniband") / name

    def __enter__(self) -> "SoftDevice":
        self.add()
        return self

    def __exit__(self, *_: object) -> None:
        if self.sysfs.exists():
            self.remove()

    def add(self) -> None:
        run("rdma", "link", "add", self.name, "type", self.driver, "netdev", self.netdev)

    def remove(self) -> None:
        """This blocks while any process holds the device's uverbs file, as librdmacm does."""
        run("rdma", "link", "delete", self.name)

    def wait_for_gid(self, address: str) -> None:
        """RoCE learns of an address a moment after its netdev has it."""
        ip = ipaddress.ip_interface(address).ip
        gid = ipaddress.IPv6Address(ip if ip.version == 6 else f"::ffff:{ip}").packed

        def present() -> bool:
            entries = (self.sysfs / f"ports/1/gids/{index}" for index in range(32))
            return any(bytes.fromhex(e.read_text().replace(":", "")) == gid for e in entries)

        wait_until(present, f"a GID for {ip} on {self.name}")


@contextmanager
def soft_device(
    name: str, *addresses: str, driver: str = "rxe", kind: str = "dummy"
) -> Iterator[SoftDevice]:
    """A device on a new netdev, NAME-net, ready for connections to its addresses."""
    with netdev(f"{name}-net", *addresses, kind=kind) as link:
        with SoftDevice(name, link, driver) as device:
            for address in addresses if driver == "rxe" else ():
                device.wait_for_gid(address)
            yield device
