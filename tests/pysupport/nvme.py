# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An NVMe over RDMA target and host, driven through configfs and /dev/nvme-fabrics."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .checked_io import wait_for_disk
from .configfs import ROOT, Configuration
from .waiting import wait_until

NQN = "nqn.2014-08.org.example:hawser"
PORT = 4420


class Target:
    def __init__(self, link: Path) -> None:
        self._link = link

    def listen_again(self) -> None:
        """A port listens for as long as a subsystem is linked to it."""
        subsystem = self._link.resolve()
        self._link.unlink()
        self._link.symlink_to(subsystem)


@contextmanager
def target(address: str, backing: Path) -> Iterator[Target]:
    with Configuration() as config:
        subsystem = config.mkdir(ROOT / "nvmet/subsystems" / NQN, attr_allow_any_host=1)
        config.mkdir(subsystem / "namespaces/1", device_path=backing, buffered_io=1, enable=1)
        port = config.mkdir(
            ROOT / "nvmet/ports/1",
            addr_trtype="rdma",
            addr_adrfam="ipv4",
            addr_traddr=address,
            addr_trsvcid=PORT,
        )
        yield Target(config.link(port / "subsystems" / NQN, subsystem))


class Controller:
    """A host's connection to the target. Its queues are few and short, to connect quickly."""

    IO_QUEUES = 2

    def __init__(self, address: str, **options: object) -> None:
        options = {
            "transport": "rdma",
            "traddr": address,
            "trsvcid": PORT,
            "nqn": NQN,
            "nr_io_queues": self.IO_QUEUES,
            "queue_size": 16,
            "keep_alive_tmo": 120,  # an emulated machine may stall for longer than the usual 5 s
            "reconnect_delay": 1,
            **options,
        }
        with open("/dev/nvme-fabrics", "r+b", buffering=0) as fabrics:
            fabrics.write(",".join(f"{key}={value}" for key, value in options.items()).encode())
            answer = dict(field.split("=") for field in fabrics.read(128).decode().split(","))
        self.sysfs = Path(f"/sys/class/nvme/nvme{answer['instance']}")

    def __enter__(self) -> "Controller":
        return self

    def __exit__(self, *_: object) -> None:
        if self.sysfs.exists():
            (self.sysfs / "delete_controller").write_text("1")

    @property
    def state(self) -> str:
        return (self.sysfs / "state").read_text().strip()

    def disk(self) -> Path:
        """With multipath, the controller's nvme0c0n1 is a hidden path to nvme0n1."""
        path = wait_until(lambda: next(self.sysfs.glob("nvme*n1"), None), "the namespace")
        return wait_for_disk(re.sub(r"c\d+", "", path.name))
